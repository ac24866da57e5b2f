package franz

import (
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/codec"
)

// OptsWithBudget is the consuming half of Opts, with another budget for a fetch.
func OptsWithBudget(set *codec.Set, budget int64) []kgo.Opt {
	limiter := newFetchLimiter()
	limiter.budget = budget
	return []kgo.Opt{kgo.WithDecompressor(limitedDecompressor{Decompressor(set), limiter}), kgo.WithHooks(limiter)}
}
