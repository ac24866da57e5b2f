package main

import (
	"fmt"
	"slices"

	"github.com/kpress-go/kpress/accel"
)

// The jobs of a jobRow.
const (
	jobCompress        = "compress"
	jobWithoutLearning = "compress without learning"
	jobDecompress      = "decompress"
)

// A jobRow says which batches of one job a provider takes when it is not named.
type jobRow struct {
	Job    string      `json:"job"`
	Levels *levelRange `json:"levels,omitempty"` // nil for no level
	share
}

type levelRange struct {
	From int `json:"from"`
	To   int `json:"to"`
}

// A share is an accel.Scope in a form that can be compared and printed.
type share struct {
	OnlyByName bool     `json:"only_by_name,omitempty"`
	MinSize    byteSize `json:"min_size,omitempty"`
	MaxSize    byteSize `json:"max_size,omitempty"`
	Filtered   bool     `json:"filtered,omitempty"` // it also looks at each batch
	Why        string   `json:"why,omitempty"`
}

// jobsOf lists the jobs that an available provider can do.
func jobsOf(p accel.Provider) []jobRow {
	shareOf := func(job accel.Job) share {
		s := p.ScopeOf(job)
		return share{s.OnlyByName, byteSize(s.MinSize), byteSize(s.MaxSize), s.Filter != nil, s.Reason}
	}
	var jobs []jobRow
	if p.NewCompressor != nil {
		if _, err := p.NewCompressor(accel.NoLevel); err == nil {
			jobs = append(jobs, jobRow{Job: jobCompress, share: shareOf(accel.Job{Level: accel.NoLevel})})
		}
		if p.NewNonLearningCompressor != nil {
			jobs = append(jobs, jobRow{Job: jobWithoutLearning, share: shareOf(accel.Job{Level: accel.NoLevel, NoLearning: true})})
		}
		jobs = append(jobs, levelJobs(p, shareOf)...)
	}
	if p.NewDecompressor != nil {
		jobs = append(jobs, jobRow{Job: jobDecompress, share: shareOf(accel.Job{Decompress: true, Level: accel.NoLevel})})
	}
	return jobs
}

// levelJobs returns a row for each run of levels that p takes alike.
func levelJobs(p accel.Provider, shareOf func(accel.Job) share) []jobRow {
	var jobs []jobRow
	lowest, highest, ok := p.Type.Levels()
	// Of zstd's 131072 negative levels, -1 stands for all.
	for level := max(lowest, -1); ok && level <= highest; level++ {
		if _, err := p.NewCompressor(level); err != nil {
			continue
		}
		s := shareOf(accel.Job{Level: level})
		switch last := len(jobs) - 1; {
		case level < 0:
			jobs = append(jobs, jobRow{jobCompress, &levelRange{lowest, level}, s})
		case last >= 0 && jobs[last].Levels.To == level-1 && jobs[last].share == s:
			jobs[last].Levels.To = level
		default:
			jobs = append(jobs, jobRow{jobCompress, &levelRange{level, level}, s})
		}
	}
	return jobs
}

func (j jobRow) takesALevel() bool { return j.Levels != nil && !j.OnlyByName }

func (j jobRow) name() string {
	switch {
	case j.Levels == nil:
		return j.Job
	case j.Levels.From == j.Levels.To:
		return fmt.Sprintf("level %d", j.Levels.From)
	default:
		return fmt.Sprintf("levels %d to %d", j.Levels.From, j.Levels.To)
	}
}

func (s share) batches() string {
	sizes := ""
	switch {
	case s.OnlyByName:
		return "none"
	case s.MinSize > 0 && s.MaxSize > 0:
		sizes = fmt.Sprintf(" of %v to %v", s.MinSize, s.MaxSize)
	case s.MinSize > 0:
		sizes = fmt.Sprintf(" from %v", s.MinSize)
	case s.MaxSize > 0:
		sizes = fmt.Sprintf(" up to %v", s.MaxSize)
	}
	if s.Filtered {
		return "some" + sizes
	}
	return "all" + sizes
}

// jobsText returns the table of jobs, or nothing if only pure Go would be in it.
func jobsText(rows []providerRow, width int) string {
	rows = slices.DeleteFunc(slices.Clone(rows), func(r providerRow) bool {
		return r.Name == accel.Portable || !slices.ContainsFunc(r.Jobs, func(j jobRow) bool { return !j.OnlyByName || j.Why != "" })
	})
	if len(rows) == 0 {
		return ""
	}
	t := newTable("<<<<")
	t.row("PROVIDER", "JOB", "BATCHES", "WHY")
	for _, r := range rows {
		name := r.Codec.String() + " " + r.Name
		for _, j := range r.Jobs {
			t.row(name, j.name(), j.batches(), j.Why)
			name = ""
		}
	}
	return "\n" + t.render(width) + `
Other batches go to the next provider, and at last to go. A provider that is
named takes all that it can. To decompress, sizes are those of compressed batches.
`
}
