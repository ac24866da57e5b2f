package main

import (
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/codec"
)

var allCodecs = []codec.Type{codec.Gzip, codec.Zstd, codec.LZ4, codec.Snappy}

// A role is what a provider does in one direction when none is named and no level is set.
type role string

const (
	roleChosen    role = "chosen"
	roleFallback  role = "fallback"
	roleLevels    role = "with a level"
	roleOnRequest role = "on request"
)

type host struct {
	CPU    string `json:"cpu"`
	Vector string `json:"vector,omitempty"`
	System string `json:"system"`
	Go     string `json:"go"`
	Kpress string `json:"kpress"`
}

func thisHost() host {
	cpu := accel.HostCPU()
	return host{cpu.Name, cpu.Vector, runtime.GOOS + "/" + runtime.GOARCH, runtime.Version(), version()}
}

func (h host) String() string {
	return strings.TrimPrefix(strings.TrimSpace(h.CPU+" "+h.Vector)+", "+h.System+", "+h.Go, ", ")
}

type providerRow struct {
	Codec             codec.Type `json:"codec"`
	Name              string     `json:"name"`
	Available         bool       `json:"available"`
	BuiltIn           bool       `json:"built_in"`
	Compress          role       `json:"compress,omitempty"`
	Decompress        role       `json:"decompress,omitempty"`
	MinDecompressSize byteSize   `json:"min_decompress_size,omitempty"`
	Detail            string     `json:"detail,omitempty"`
	Reason            string     `json:"reason,omitempty"`
	Jobs              []jobRow   `json:"jobs,omitempty"`
}

func newProvidersCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "providers",
		Short: "Show which providers this host uses, and why not the others",
		Long: `Show each codec's providers, and what each does when none is named and no level
is set. For one that is unavailable, show why and what would mend it. A second
table shows which batches each native provider takes, and why.

  chosen        is asked first
  fallback      gets the batches that those before it decline or fail on
  with a level  compresses only when compression.<codec>.level is set
  on request    is used only when compression.<codec>.service names it`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			rows, err := providerRows()
			if err != nil {
				return err
			}
			if asJSON {
				return writeJSON(cmd.OutOrStdout(), struct {
					Host      host          `json:"host"`
					Providers []providerRow `json:"providers"`
				}{thisHost(), rows})
			}
			return writeProviders(cmd.OutOrStdout(), rows)
		},
	}
	addJSONFlag(cmd, &asJSON)
	return cmd
}

func providerRows() ([]providerRow, error) {
	infos := codec.Providers()
	var rows []providerRow
	for _, t := range allCodecs {
		c, err := codec.New(t)
		if err != nil {
			return nil, err
		}
		chains := c.Stats()
		for _, p := range infos {
			if p.Type != t {
				continue
			}
			row := providerRow{Codec: t, Name: p.Name, Available: p.Available, BuiltIn: p.BuiltIn, Detail: p.Detail, Reason: p.Reason}
			if p.Available {
				row.Jobs = jobsOf(registeredProvider(t, p.Name))
			}
			if p.Available && p.Compresses {
				row.Compress = roleIn(chains.Compress, p.Name)
				if row.Compress == roleOnRequest && slices.ContainsFunc(row.Jobs, jobRow.takesALevel) {
					row.Compress = roleLevels
				}
			}
			if p.Available && p.Decompresses {
				row.Decompress = roleIn(chains.Decompress, p.Name)
				row.MinDecompressSize = byteSize(p.MinDecompressSize)
			}
			rows = append(rows, row)
		}
	}
	return rows, nil
}

func roleIn(chain []codec.ProviderStats, name string) role {
	for i, link := range chain {
		switch {
		case link.Name == name && i == 0:
			return roleChosen
		case link.Name == name:
			return roleFallback
		}
	}
	return roleOnRequest
}

func registeredProvider(t codec.Type, name string) accel.Provider {
	all := accel.Registered(t)
	return all[slices.IndexFunc(all, func(p accel.Provider) bool { return p.Name == name })]
}

func writeProviders(w io.Writer, rows []providerRow) error {
	t := newTable("<<<<<")
	t.row("CODEC", "PROVIDER", "COMPRESS", "DECOMPRESS", "NOTES")
	for i, r := range rows {
		name, notes := r.Codec.String(), r.Detail
		if i > 0 && r.Codec == rows[i-1].Codec {
			name = ""
		}
		if !r.Available {
			notes = "unavailable: " + r.Reason
		}
		t.row(name, r.Name, orDash(string(r.Compress)), orDash(string(r.Decompress)), notes)
	}
	_, err := fmt.Fprintf(w, "%v\n\n%s%s", thisHost(), t.render(terminalWidth(w)), jobsText(rows, terminalWidth(w)))
	return err
}
