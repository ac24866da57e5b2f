//go:build qat && cgo && linux && amd64

package qat

import (
	"errors"
	"fmt"
	"os"
	"strconv"
)

const (
	minCompressVariable   = "KPRESS_QAT_MIN_COMPRESS"
	minDecompressVariable = "KPRESS_QAT_MIN_DECOMPRESS"
	verifyVariable        = "KPRESS_QAT_VERIFY"
	detectVariable        = "KPRESS_QAT_DETECT"

	// defaultMinBatch applies even if qat is asked for by name. Handing a smaller
	// batch to the device costs several times the CPU of compressing it.
	defaultMinBatch = 4 << 10
	// The highest thresholds that leave the self-test a sample to try.
	maxMinCompress, maxMinDecompress = 512 << 10, 60 << 10
)

// settings come from the environment, since a process has one device for all
// its Codecs.
type settings struct {
	minCompress, minDecompress int // in uncompressed bytes; 0 means measure it
	verify, detect             bool
}

func readSettings() (s settings, err error) {
	var errs [4]error
	s.minCompress, errs[0] = sizeSetting(minCompressVariable, maxMinCompress)
	s.minDecompress, errs[1] = sizeSetting(minDecompressVariable, maxMinDecompress)
	s.verify, errs[2] = boolSetting(verifyVariable, false)
	s.detect, errs[3] = boolSetting(detectVariable, true)
	return s, errors.Join(errs[:]...)
}

func sizeSetting(name string, most int) (int, error) {
	text := os.Getenv(name)
	if text == "" {
		return 0, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < minJob || n > most {
		return 0, fmt.Errorf("%s is %q; set it to a number of bytes from %d to %d", name, text, minJob, most)
	}
	return n, nil
}

func boolSetting(name string, unset bool) (bool, error) {
	text := os.Getenv(name)
	if text == "" {
		return unset, nil
	}
	b, err := strconv.ParseBool(text)
	if err != nil {
		return false, fmt.Errorf("%s is %q; set it to true or false", name, text)
	}
	return b, nil
}
