package main

import (
	"testing"

	"github.com/kpress-go/kpress/codec"
)

func TestProvidersAgreesWithCodec(t *testing.T) {
	var got struct{ Providers []providerRow }
	runLine(t, "", "providers", "--json").decode(t, &got)
	if len(got.Providers) != len(codec.Providers()) {
		t.Errorf("got %d providers, want %d", len(got.Providers), len(codec.Providers()))
	}
	for _, p := range got.Providers {
		c, err := codec.New(p.Codec)
		if err != nil {
			t.Fatal(err)
		}
		if (p.Compress == roleChosen) != (p.Name == c.Provider(codec.Compression)) ||
			(p.Decompress == roleChosen) != (p.Name == c.Provider(codec.Decompression)) ||
			p.Available != (p.Reason == "") {
			t.Errorf("%+v disagrees with package codec", p)
		}
	}
}

func TestProvidersSaysWhyNot(t *testing.T) {
	runLine(t, "", "providers").expect(t, "golang-snappy on request on request")
	t.Setenv("KPRESS_PROVIDERS", "go")
	runLine(t, "", "providers").expect(t, "go chosen chosen", "golang-snappy - - unavailable: left out by KPRESS_PROVIDERS=go")
}
