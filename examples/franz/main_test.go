package main

import (
	"strings"
	"testing"
)

func TestRun(t *testing.T) {
	var out strings.Builder
	if err := run(&out); err != nil || !strings.HasPrefix(out.String(), "1000 records came back") {
		t.Errorf("got %q, %v", out.String(), err)
	}
}
