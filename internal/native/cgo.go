//go:build cgo

package native

const cgoEnabled = true
