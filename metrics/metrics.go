// Package metrics exports the counters of package codec to Prometheus. It is a
// package apart so that only its users link Prometheus's client.
//
// Each metric's name starts with kpress_codec_. These have the labels codec,
// provider and direction ("compress" or "decompress"):
//
//	batches_total       batches that the provider completed
//	input_bytes_total   their bytes before
//	output_bytes_total  their bytes after
//	fallbacks_total     batches that went on to the next provider
//	failures_total      fallbacks that were the provider's fault
//	resting             1 while it is passed over after repeated failures
//
// rejected_batches_total, with the label codec, counts the batches that could not
// be decompressed.
package metrics

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kpress-go/kpress/codec"
)

// NewCollector returns a collector of the given codecs' counters, which it reads
// at each scrape. Codecs of one type are summed; to tell them apart, register a
// collector for each through prometheus.WrapRegistererWith.
func NewCollector(codecs ...*codec.Codec) prometheus.Collector {
	c := &collector{}
	for _, one := range codecs {
		if one != nil && !slices.Contains(c.codecs, one) {
			c.codecs = append(c.codecs, one)
		}
	}
	return c
}

// NewSetCollector is like [NewCollector] for the codecs of sets, leaving out none,
// which clients do not call.
func NewSetCollector(sets ...*codec.Set) prometheus.Collector {
	var codecs []*codec.Codec
	for _, set := range sets {
		for t := codec.Gzip; t <= codec.Zstd && set != nil; t++ {
			codecs = append(codecs, set.Codec(t))
		}
	}
	return NewCollector(codecs...)
}

type collector struct{ codecs []*codec.Codec }

func providerDesc(name, help string) *prometheus.Desc {
	return prometheus.NewDesc("kpress_codec_"+name, help, []string{"codec", "provider", "direction"}, nil)
}

var (
	batches   = providerDesc("batches_total", "Batches that the provider completed.")
	bytesIn   = providerDesc("input_bytes_total", "Bytes given to the provider, in the batches that it completed.")
	bytesOut  = providerDesc("output_bytes_total", "Bytes that the provider returned.")
	fallbacks = providerDesc("fallbacks_total", "Batches that went on to the next provider.")
	failures  = providerDesc("failures_total", "Fallbacks that were the provider's fault.")
	resting   = providerDesc("resting", "1 while the provider is passed over after repeated failures.")
	rejected  = prometheus.NewDesc("kpress_codec_rejected_batches_total",
		"Batches that were corrupt or too large to decompress.", []string{"codec"}, nil)
)

func (*collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{batches, bytesIn, bytesOut, fallbacks, failures, resting, rejected} {
		out <- desc
	}
}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	type series struct {
		desc                       *prometheus.Desc
		codec, provider, direction string
	}
	sums := map[series]float64{}
	for _, one := range c.codecs {
		name, stats := one.Type().String(), one.Stats()
		sums[series{desc: rejected, codec: name}] += float64(stats.Rejected)
		for direction, providers := range map[codec.Direction][]codec.ProviderStats{
			codec.Compression:   stats.Compress,
			codec.Decompression: stats.Decompress,
		} {
			for _, p := range providers {
				add := func(desc *prometheus.Desc, n uint64) {
					sums[series{desc, name, p.Name, direction.String()}] += float64(n)
				}
				add(batches, p.Batches)
				add(bytesIn, p.BytesIn)
				add(bytesOut, p.BytesOut)
				add(fallbacks, p.Fallbacks)
				add(failures, p.Failures)
				if add(resting, 0); p.Resting {
					add(resting, 1)
				}
			}
		}
	}
	for s, sum := range sums {
		switch s.desc {
		case rejected:
			out <- prometheus.MustNewConstMetric(s.desc, prometheus.CounterValue, sum, s.codec)
		case resting:
			out <- prometheus.MustNewConstMetric(s.desc, prometheus.GaugeValue, min(sum, 1), s.codec, s.provider, s.direction)
		default:
			out <- prometheus.MustNewConstMetric(s.desc, prometheus.CounterValue, sum, s.codec, s.provider, s.direction)
		}
	}
}
