//go:build !(amd64 || arm64) || purego || noasm || !gc

package lz4

// In plain Go, ours is the faster: BenchmarkFloors shows it under the tag purego.
func compressBlock(block, room []byte) (int, error) { return compressGeneric(block, room), nil }
