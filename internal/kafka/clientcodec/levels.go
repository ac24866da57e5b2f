package clientcodec

import (
	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/codec"
)

// NoLevel stands for kpress's default, where a level in Kafka's numbers is expected.
const NoLevel = accel.NoLevel

// franzLevels maps the levels of franz-go's libraries to Kafka's.
var franzLevels = map[codec.Type]map[int]int{
	// Kafka has nothing like Stateless, HuffmanOnly and Ultra, so they get its nearest.
	codec.Gzip: {-3: 1, -2: 1, -1: NoLevel, 1: 1, 2: 2, 3: 3, 4: 4, 5: 5, 6: 6, 7: 7, 8: 8, 9: 9, 10: 9},
	// Level1 to Level9, then the C library's numbers. Kafka's 9 is the fast compressor.
	codec.LZ4: {
		1 << 9: 1, 1 << 10: 2, 1 << 11: 3, 1 << 12: 4, 1 << 13: 5, 1 << 14: 6, 1 << 15: 7, 1 << 16: 8, 1 << 17: 10,
		1: NoLevel, 2: 2, 3: 3, 4: 4, 5: 5, 6: 6, 7: 7, 8: 8, 9: 10, 10: 10, 11: 11, 12: 12,
	},
	// SpeedFastest to SpeedUltraCompression.
	codec.Zstd: {1: 1, 2: 3, 3: 6, 4: 9, 5: 19},
}

// FromFranz returns what a level of kgo.CompressionCodec means in Kafka's
// numbers. If franz-go would ignore it, ok is false and the result is NoLevel.
func FromFranz(t codec.Type, level int) (kafka int, ok bool) {
	if kafka, ok = franzLevels[t][level]; !ok {
		return NoLevel, level == 0
	}
	return kafka, true
}

// saramaDefault is sarama's CompressionLevelDefault.
const saramaDefault = -1000

// FromSarama returns the level, in Kafka's numbers, of what sarama would write.
func FromSarama(t codec.Type, level int) int {
	switch {
	case t == codec.Zstd && level == saramaDefault:
		return 3 // sarama's window is wider than franz-go's, and kpress's default would write more
	case level == saramaDefault, t == codec.Gzip && level == -1:
		return NoLevel
	case t == codec.Gzip:
		return max(level, 1) // kpress has nothing below; codec.New refuses more than 9
	case t != codec.Zstd:
		return NoLevel // sarama ignores a level for snappy and lz4
	}
	// sarama rounds zstd's levels to the five speeds that franz-go has too.
	speed := 1
	for _, lowest := range []int{3, 6, 10, 18} {
		if level >= lowest {
			speed++
		}
	}
	return franzLevels[t][speed]
}
