package main

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/kpress-go/kpress/streams"
)

// forwardedHeader marks a request from another instance, which is never passed on
// again: during a rebalance two instances may each think the other is the owner.
const forwardedHeader = "Wordcount-Forwarded"

type handler struct {
	app   *streams.App
	peers *http.Client
}

func newHandler(app *streams.App) http.Handler {
	h := handler{app, &http.Client{
		Timeout:       5 * time.Second,
		Transport:     new(http.Transport), // peers are reached directly, not by a proxy
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /counts/{word...}", h.count)
	mux.HandleFunc("GET /metadata", func(w http.ResponseWriter, _ *http.Request) {
		all, err := app.AllMetadata()
		reply(w, all, err)
	})
	return mux
}

func (h handler) count(w http.ResponseWriter, r *http.Request) {
	word := r.PathValue("word")
	holders, err := h.app.AllMetadataForKey(counts.Name(), word)
	switch {
	case err != nil:
		reply(w, nil, err)
	case len(holders) == 0 || len(holders[0].ActiveTasks) == 0:
		reply(w, nil, errors.New("the word has no owner during this rebalance"))
	case holders[0].Local:
		n, _, err := counts.Query(h.app, word)
		reply(w, struct {
			Word  string `json:"word"`
			Count int64  `json:"count"`
		}{word, n}, err)
	case r.Header.Get(forwardedHeader) != "":
		reply(w, nil, errors.New("the word has just moved to another instance"))
	default:
		if err := h.forward(w, r, holders[0].Host, word); err != nil {
			reply(w, nil, err)
		}
	}
}

func (h handler) forward(w http.ResponseWriter, r *http.Request, host, word string) error {
	// Dots too, or the words "." and ".." would be read as steps in the path.
	escaped := strings.ReplaceAll(url.PathEscape(word), ".", "%2E")
	req, err := http.NewRequestWithContext(r.Context(), http.MethodGet, "http://"+host+"/counts/"+escaped, nil)
	if err != nil {
		return err
	}
	req.Header.Set(forwardedHeader, "1")
	resp, err := h.peers.Do(req)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(resp.StatusCode)
	_, _ = io.Copy(w, resp.Body) // too late to report
	return nil
}

// reply sends body, or err as a reason to try again.
func reply(w http.ResponseWriter, body any, err error) {
	w.Header().Set("Content-Type", "application/json")
	if err != nil {
		w.WriteHeader(http.StatusServiceUnavailable)
		body = map[string]string{"error": err.Error()}
	}
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has gone
}
