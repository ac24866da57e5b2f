package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kpress-go/kpress/cmd/kpress/internal/savings"
)

// savingsText is bench's output for a topic. It ends with the settings to use.
func (r benchReport) savingsText(full bool) string {
	e := r.Savings
	var out strings.Builder
	paragraph := func(text string) { fmt.Fprintf(&out, "\n%s\n", strings.Join(wrap(text, 80), "\n")) }
	out.WriteString(savingsTable(e))
	paragraph(verdict(e))
	if remarks := append(lingerRemarks(e), brokerCosts(e)...); remarks != nil {
		paragraph(strings.Join(remarks, " "))
	}

	fmt.Fprintf(&out, "\nRate     %s\n%s", r.rateText(), r.header())
	if full {
		out.WriteString(r.tables())
	}
	legend := "GB are for one replica. Cores are for compression alone, on this host, and consumers are one group. " +
		"Today's cores are franz-go's at its default level."
	if !full {
		legend += " --full shows every provider and level."
	}
	paragraph(legend)
	out.WriteString(notesText(r.Notes))

	if e.Advice != savings.Nothing {
		out.WriteString("\n# Recommended")
		if result := e.Advised().Result; result != nil && slices.Contains(buildTags, result.Provider) {
			out.WriteString(", in a program built with -tags " + result.Provider)
		}
		fmt.Fprintf(&out, "\n%s\n", strings.Join(advisedConfig(e), "\n"))
	}
	return out.String()
}

func savingsTable(e *savings.Estimate) string {
	t := newTable("<<>>>>>>")
	t.row("", "", "GB/DAY", "", "PRODUCER", "", "CONSUMER")
	t.row("", "", "", "", "CORES", "", "CORES")
	today := e.Today
	t.row("Today", today.Codec.String(), figure(today.GBPerDay), "", figure(today.ProducerCores), "", figure(today.ConsumerCores))
	add := func(label string, s *savings.Setup) {
		t.row(label, settingName(s),
			figure(s.GBPerDay), change(s.GBPerDay, today.GBPerDay),
			figure(s.ProducerCores), change(s.ProducerCores, today.ProducerCores),
			figure(s.ConsumerCores), change(s.ConsumerCores, today.ConsumerCores))
	}
	add("With kpress", e.SameCodec)
	if e.Switch != nil {
		add("Best switch", e.Switch)
	}
	if e.FullBatches != nil {
		add("Full batches", e.FullBatches)
	}
	return t.render(0)
}

func settingName(s *savings.Setup) string {
	name := s.Codec.String()
	if s.Result != nil && s.Result.Level != 0 {
		name += fmt.Sprint(" level ", s.Result.Level)
	}
	return name
}

// figure rounds x to three digits, or to a whole number if it has more.
func figure(x float64) string {
	if x == 0 {
		return "0"
	}
	if x >= 100 {
		return number(int(math.Round(x)))
	}
	return strconv.FormatFloat(x, 'f', 2-int(math.Floor(math.Log10(x))), 64)
}

func percent(now, before float64) int { return int(math.Round(100 * (now/before - 1))) }

// change is empty if there is nothing to compare with.
func change(now, before float64) string {
	if before == 0 {
		return ""
	}
	return fmt.Sprintf("%+d%%", percent(now, before))
}

// effect words the bytes and CPU of s against today's.
func effect(s, today *savings.Setup) string {
	compare := func(now, before float64, less, what string) string {
		switch p := percent(now, before); {
		case p < 0:
			return fmt.Sprintf("%d%% %s %s", -p, less, what)
		case p > 0:
			return fmt.Sprintf("%d%% more %s", p, what)
		default:
			return "the same " + what
		}
	}
	bytes := compare(s.GBPerDay, today.GBPerDay, "fewer", "bytes")
	switch {
	case today.Cores() > 0:
		return bytes + " and " + compare(s.Cores(), today.Cores(), "less", "CPU")
	case s.Cores() > 0:
		return fmt.Sprintf("%s for %s cores", bytes, figure(s.Cores()))
	default:
		return bytes
	}
}

func verdict(e *savings.Estimate) string {
	s := e.Advised()
	switch e.Advice {
	case savings.SameCodec:
		return fmt.Sprintf("Keep %v and use kpress: %s.", s.Codec, effect(s, e.Today))
	case savings.Switch:
		return fmt.Sprintf("Switch to %s: %s.", settingName(s), effect(s, e.Today))
	case savings.Linger:
		return fmt.Sprintf("The batches are too small to compress well, so a longer linger helps more than any codec. "+
			"In batches of %v, compression %v gives %s.", byteSize(e.FullBatchSize), s.Codec, effect(s, e.Today))
	}
	if s := e.SameCodec; s.MoreBytes && s.Cores() < e.Today.Cores() {
		return fmt.Sprintf("Nothing would help without a cost. If CPU matters most, kpress's %v gives %s.", s.Codec, effect(s, e.Today))
	}
	return "Nothing would help: no setting saves bytes, or saves CPU for the same bytes."
}

// brokerCosts returns a sentence for each line that costs the broker more than today.
func brokerCosts(e *savings.Estimate) []string {
	var sentences []string
	add := func(subject string, s *savings.Setup) {
		var costs []string
		if s.MoreBytes {
			costs = append(costs, fmt.Sprintf("%d%% more bytes to store, replicate and serve", percent(s.GBPerDay, e.Today.GBPerDay)))
		}
		if s.SlowerDecode {
			costs = append(costs, "more CPU to decompress each batch and check it")
		}
		if costs != nil {
			sentences = append(sentences, fmt.Sprintf("%s %s costs the broker %s.", subject, settingName(s), strings.Join(costs, ", and ")))
		}
	}
	add("kpress's", e.SameCodec)
	if e.Advice == savings.Linger {
		add("A switch to", e.FullBatches)
	} else if e.Switch != nil {
		add("A switch to", e.Switch)
	}
	return sentences
}

func lingerRemarks(e *savings.Estimate) []string {
	if e.FullBatches == nil || e.RateAssumed {
		return nil
	}
	fill := roughly(time.Duration(e.FillMillis) * time.Millisecond)
	if e.Advice != savings.Linger {
		return []string{fmt.Sprintf("The batches are too small to compress well, but at this rate a full one needs a linger of %v. "+
			"Raise linger.ms as far as the records can wait.", fill)}
	}
	return []string{fmt.Sprintf("One producer fills such a batch in %v; each of N producers takes N times as long. "+
		"A linger cannot help one that waits for each record before it sends the next.", fill)}
}

func roughly(d time.Duration) time.Duration {
	if d >= 10*time.Second {
		return d.Round(time.Second)
	}
	return d
}

func (r benchReport) rateText() string {
	rate := figure(r.Savings.Rate/1e6) + " MB/s uncompressed"
	if r.Savings.RateAssumed {
		return rate + ", assumed: the records' timestamps give no rate"
	}
	return fmt.Sprintf("%s, over the %v up to %s", rate, roughly(r.rate.Span), r.rate.Until.UTC().Format("2006-01-02 15:04 MST"))
}
