package main

import (
	"strings"
	"testing"
)

func TestRunsOnAnEmbeddedBroker(t *testing.T) {
	t.Setenv("KPRESS_BOOTSTRAP_SERVERS", "")
	var out strings.Builder
	if err := run(t.Context(), &out, "", "orders"); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(out.String(), "sent 1000 orders with zstd") {
		t.Errorf("printed %q", &out)
	}
}
