package token

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A server answers in the caller's goroutine, so that it runs on synctest's clock.
type server struct {
	requests int
	status   int
	body     string // with %d for the number of the request
}

func (s *server) RoundTrip(*http.Request) (*http.Response, error) {
	s.requests++
	w := httptest.NewRecorder()
	w.WriteHeader(s.status)
	fmt.Fprint(w, strings.ReplaceAll(s.body, "%d", fmt.Sprint(s.requests)))
	return w.Result(), nil
}

func newSource(s *server) *Source {
	source := NewSource(Settings{
		URL: &url.URL{Scheme: "http", Host: "127.0.0.1", RawQuery: "key=hunter2"}, ClientID: "id", ClientSecret: "hunter2",
		RefreshAt: 0.8, Timeout: time.Second, Backoff: time.Second, RetryFor: 10 * time.Second,
	})
	source.transport = s
	return source
}

func TestRefresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{status: http.StatusOK, body: `{"access_token": "t%d", "expires_in": "100"}`}
		source := newSource(s)
		after := func(seconds int, want string, requests int) {
			t.Helper()
			time.Sleep(time.Duration(seconds) * time.Second)
			var wg sync.WaitGroup
			for range 5 {
				wg.Go(func() {
					if got, err := source.Token(t.Context()); got != want || err != nil {
						t.Errorf("got %q and %v, want %q", got, err, want)
					}
				})
			}
			wg.Wait()
			if s.requests != requests {
				t.Errorf("%d requests, want %d", s.requests, requests)
			}
		}
		after(0, "t1", 1)
		after(79, "t1", 1)
		after(2, "t2", 2)
		s.status = http.StatusServiceUnavailable
		after(81, "t2", 3) // the old token outlasts a failure
		time.Sleep(20 * time.Second)
		// It asks at once, and after 1, 3 and 7 seconds.
		if got, err := source.Token(t.Context()); got != "" || !strings.Contains(fmt.Sprint(err), "503") || !kgo.IsRetryableBrokerErr(err) || s.requests != 7 {
			t.Errorf("once expired: got %q and %v after %d requests", got, err, s.requests)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		if _, err := source.Token(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("with a short context: %v", err)
		}
		s.status = http.StatusOK
		after(0, "t9", 9)
	})
}

func TestRefusalsAreNotRetriedOrQuoted(t *testing.T) {
	for want, s := range map[string]*server{
		"401 Unauthorized: invalid_client": {status: http.StatusUnauthorized, body: `{"error": "invalid_client", "error_description": "hunter2"}`},
		"400 Bad Request":                  {status: http.StatusBadRequest, body: `{"error": "hunter2"}`},
		"302 Found":                        {status: http.StatusFound},
		"not JSON":                         {status: http.StatusOK, body: `hunter2`},
	} {
		_, err := newSource(s).Token(t.Context())
		if text := fmt.Sprint(err); !strings.Contains(text, want) || strings.Contains(text, "hunter2") || kgo.IsRetryableBrokerErr(err) || s.requests != 1 {
			t.Errorf("got %v after %d requests, want %q", err, s.requests, want)
		}
	}
}

func TestLifetime(t *testing.T) {
	jwt := "h." + base64.RawURLEncoding.EncodeToString([]byte(`{"exp": 1030}`)) + ".s"
	for a, want := range map[answer]time.Duration{
		{AccessToken: jwt}:                     30 * time.Second,
		{AccessToken: jwt, ExpiresIn: "3600"}:  30 * time.Second,
		{AccessToken: jwt, ExpiresIn: "10"}:    10 * time.Second,
		{AccessToken: "a.b.c"}:                 time.Minute,
		{AccessToken: "x", ExpiresIn: "1e300"}: 24 * time.Hour,
	} {
		if got := a.lifetime(time.Unix(1000, 0)); got != want {
			t.Errorf("%+v: got %v, want %v", a, got, want)
		}
	}
}
