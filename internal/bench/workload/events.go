package workload

import (
	"fmt"
	"math/rand/v2"
	"time"
)

var (
	actions  = []string{"page_view", "search", "add_to_cart", "login", "checkout", "remove_from_cart", "refund"}
	regions  = []string{"eu-west-1", "us-east-1", "us-west-2", "ap-south-1", "sa-east-1"}
	sections = []string{"books", "garden", "kitchen", "music", "outdoors", "tools", "toys", "office"}
	statuses = []int{200, 200, 200, 304, 201, 404, 429, 500}
	agents   = []string{
		"Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/126.0 Safari/537.36",
		"Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 Mobile/15E148",
		"Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0",
		"shop-android/8.14.2 okhttp/4.12.0",
	}
)

// Events returns at least size bytes of a made-up web shop's JSON events, keyed
// by user. The same seed gives the same events.
func Events(seed uint64, size int) *Workload {
	rng := rand.New(rand.NewPCG(seed, 0))
	users := rand.NewZipf(rng, 1.2, 8, 50_000)
	items := rand.NewZipf(rng, 1.1, 4, 9_000)
	now := time.Date(2025, time.March, 1, 9, 0, 0, 0, time.UTC)

	w := &Workload{Name: "generated events", Generated: true}
	for total := 0; total < size; {
		now = now.Add(time.Duration(rng.ExpFloat64() * float64(3*time.Millisecond)))
		user, item := users.Uint64(), items.Uint64()
		key := fmt.Appendf(nil, "user-%06d", user)
		value := fmt.Appendf(nil,
			`{"id":"%016x","time":%q,"action":%q,"user":%q,"region":%q,"path":"/shop/%s/item/%d","status":%d,"latency_ms":%.1f,"agent":%q`,
			rng.Uint64(), now.Format("2006-01-02T15:04:05.000Z"), skewed(rng, actions), key, regions[user%uint64(len(regions))],
			sections[item%uint64(len(sections))], item, skewed(rng, statuses), rng.ExpFloat64()*40, agents[user%uint64(len(agents))])
		if rng.IntN(4) == 0 {
			value = fmt.Appendf(value, `,"cart":{"items":%d,"total":%.2f,"currency":"EUR"}`, 1+rng.IntN(6), rng.ExpFloat64()*60)
		}
		value = append(value, '}')
		w.add(key, value)
		total += len(key) + len(value)
	}
	return w
}

// skewed picks from choices, the earlier ones more often.
func skewed[T any](rng *rand.Rand, choices []T) T {
	return choices[min(rng.IntN(len(choices)), rng.IntN(len(choices)))]
}
