//go:build !unix

package main

import "io"

// readerIsGone cannot tell here; the next write will.
func readerIsGone(io.Writer) bool { return false }
