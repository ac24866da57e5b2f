package main

import (
	"context"
	"strings"
	"testing"
	"time"
)

func TestSample(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var out strings.Builder
	err := application().RunSample(ctx, &out)
	const want = `views-per-minute -> /docs {"minute":"2025-06-01T12:00:00Z","views":1}
views-per-minute -> /home {"minute":"2025-06-01T12:00:00Z","views":2}
views-per-minute -> /home {"minute":"2025-06-01T12:01:00Z","views":2}
`
	if err != nil || !strings.HasSuffix(out.String(), want) {
		t.Errorf("got %v and\n%s", err, &out)
	}
}
