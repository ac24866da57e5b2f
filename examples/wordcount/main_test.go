package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/streams"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEmbeddedBroker(t *testing.T) {
	var out strings.Builder
	check(t, run(t.Context(), "", "lines", "counts", strings.NewReader("\ufeffto be\tor\r\n\nnot  to be"), &out))
	got := strings.Split(strings.TrimSpace(out.String()), "\n")
	slices.Sort(got)
	if want := []string{"be 1", "be 2", "not 1", "or 1", "to 1", "to 2"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	check(t, run(t.Context(), "", "lines", "counts", strings.NewReader(""), &out))
}

func get(t *testing.T, url string, forwarded bool, body any) (status int) {
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	check(t, err)
	if forwarded {
		req.Header.Set(forwardedHeader, "1")
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0
	}
	defer func() { _ = resp.Body.Close() }()
	check(t, json.NewDecoder(resp.Body).Decode(body))
	return resp.StatusCode
}

func eventually(t *testing.T, what string, ok func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !ok(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func TestAnyInstanceAnswersForAnyWord(t *testing.T) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(2, "lines", "counts"))
	check(t, err)
	defer cluster.Close()
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	var hosts []string
	for range 2 {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		check(t, listener.Close())
		dir := t.TempDir()
		hosts = append(hosts, listener.Addr().String())
		file := filepath.Join(dir, "app.properties")
		check(t, os.WriteFile(file, fmt.Appendf(nil, "bootstrap.servers=%s\napplication.server=%s\nstate.dir=%s\nheartbeat.interval.ms=100\n",
			cluster.ListenAddrs()[0], listener.Addr(), filepath.ToSlash(dir)), 0o600))
		running.Go(func() {
			if err := run(ctx, file, "lines", "counts", nil, nil); err != nil {
				t.Error(err)
			}
		})
	}
	for _, host := range hosts {
		eventually(t, "a balanced group", func() bool {
			var all []streams.StreamsMetadata
			var body json.RawMessage
			return get(t, "http://"+host+"/metadata", false, &body) == http.StatusOK && json.Unmarshal(body, &all) == nil &&
				len(all) == 2 && len(all[0].ActiveTasks) == 2 && len(all[1].ActiveTasks) == 2
		})
	}

	cl, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.DefaultProduceTopic("lines"))
	check(t, err)
	defer cl.Close()
	check(t, cl.ProduceSync(ctx, &kgo.Record{}, kgo.StringRecord("a a a/b .. <é>?")).FirstErr())
	for path, want := range map[string]string{"a": "a 2", "a%2Fb": "a/b 1", "%2E%2E": ".. 1", "%3C%C3%A9%3E%3F": "<é>? 1", "absent": "absent 0"} {
		owners := 0
		for _, host := range hosts {
			url := "http://" + host + "/counts/" + path
			var body map[string]any
			eventually(t, url, func() bool {
				return get(t, url, false, &body) == http.StatusOK && fmt.Sprintf("%v %v", body["word"], body["count"]) == want
			})
			if get(t, url, true, &body) == http.StatusOK {
				owners++
			}
		}
		if owners != 1 {
			t.Errorf("%d instances answered a forwarded request for %s, want its owner alone", owners, path)
		}
	}
}
