//go:build !amd64 || purego || noasm || !gc

package snappy

// decodeElements leaves every block to package s2.
func decodeElements(_, _ []byte) bool { return false }
