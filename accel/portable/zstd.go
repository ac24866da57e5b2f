package portable

import "github.com/kpress-go/kpress/accel"

func newZstdCompressor(level int) (accel.Compressor, error) {
	if level == accel.NoLevel {
		return newNonLearningZstd()
	}
	return newLeveledZstd(level)
}

func newNonLearningZstd() (accel.Compressor, error) { return newLeveledZstd(-1) }
