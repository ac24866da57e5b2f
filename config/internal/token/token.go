// Package token gets access tokens with OAuth's client credentials grant, in the
// way of Kafka's own clients, and renews them before they expire.
package token

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// Settings say where and how to ask for a token.
type Settings struct {
	URL                           *url.URL
	ClientID, ClientSecret, Scope string
	// EscapeHeader URL-encodes the id and secret, as RFC 6749 asks. Kafka's
	// clients do not unless they are told to.
	EscapeHeader bool
	Roots        *x509.CertPool // nil for the system's
	RefreshAt    float64        // the part of a token's life after which it is renewed
	Timeout      time.Duration  // for one request
	Backoff      time.Duration  // the first pause after a failure; it doubles
	RetryFor     time.Duration  // how long to retry when there is no valid token
}

// A Source keeps one token for all of a client's connections. It is safe for
// concurrent use, and starts no goroutine.
type Source struct {
	settings  Settings
	transport http.RoundTripper // not an http.Client, which would follow redirects

	lock            chan struct{} // guards the rest; unlike a mutex, a context can end the wait
	token           string
	renewal, expiry time.Time
}

// NewSource returns a Source that has not yet asked for a token.
func NewSource(s Settings) *Source {
	return &Source{
		settings: s,
		transport: &http.Transport{
			Proxy:             http.ProxyFromEnvironment,
			TLSClientConfig:   &tls.Config{RootCAs: s.Roots, MinVersion: tls.VersionTLS12},
			DisableKeepAlives: true,
		},
		lock: make(chan struct{}, 1),
	}
}

// Token returns a valid token. If renewal fails, it returns the old one for as
// long as that lasts. Its errors quote neither the secret nor a token.
func (s *Source) Token(ctx context.Context) (string, error) {
	select {
	case s.lock <- struct{}{}:
		defer func() { <-s.lock }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if time.Now().Before(s.renewal) {
		return s.token, nil
	}
	giveUp := time.Now().Add(s.settings.RetryFor)
	for pause := s.settings.Backoff; ; pause *= 2 {
		retriable, err := s.renew(ctx)
		switch left := time.Until(s.expiry); {
		case err == nil:
			return s.token, nil
		case left > 0:
			s.renewal = time.Now().Add(left / 4) // so that each new connection does not ask again
			return s.token, nil
		case !retriable || time.Now().Add(pause).After(giveUp):
			return "", &Error{Source: s.settings.URL.Host, Cause: err, Retriable: retriable}
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
}

// An Error is a failure to get a token. It does not wrap its cause, as franz-go
// would take an EOF there for the broker's.
type Error struct {
	Source    string // a host or a file
	Cause     error
	Retriable bool
}

func (e *Error) Error() string {
	return fmt.Sprintf("config: getting an OAuth token from %s: %v", e.Source, e.Cause)
}

// Temporary tells franz-go to keep its buffered records and try again.
func (e *Error) Temporary() bool { return e.Retriable }

// An answer is the body of the server's response.
type answer struct {
	AccessToken string      `json:"access_token"`
	ExpiresIn   json.Number `json:"expires_in"` // some servers quote it
	Error       string      `json:"error"`
}

// errorCodes are RFC 6749's. Other text from the server might echo the request.
var errorCodes = []string{
	"invalid_request", "invalid_client", "invalid_grant", "unauthorized_client", "unsupported_grant_type", "invalid_scope", "access_denied",
}

// renew asks the server once.
func (s *Source) renew(ctx context.Context) (retriable bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, s.settings.Timeout)
	defer cancel()
	asked := time.Now()
	resp, err := s.transport.RoundTrip(s.request(ctx))
	if err != nil {
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		return !untrusted, err
	}
	defer func() { _ = resp.Body.Close() }()
	const longest = 1 << 20
	body, err := io.ReadAll(io.LimitReader(resp.Body, longest))
	if err != nil {
		return true, err
	}
	var a answer
	malformed := json.Unmarshal(body, &a) != nil
	if status := resp.StatusCode; status != http.StatusOK {
		err = fmt.Errorf("it answered %d %s", status, http.StatusText(status))
		if slices.Contains(errorCodes, a.Error) {
			err = fmt.Errorf("%w: %s", err, a.Error)
		}
		return status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout, err
	}
	if malformed || a.AccessToken == "" {
		return false, errors.New("its answer is not JSON with an access_token")
	}
	life := a.lifetime(asked)
	s.token, s.expiry = a.AccessToken, asked.Add(life)
	s.renewal = asked.Add(time.Duration(float64(life) * s.settings.RefreshAt))
	return false, nil
}

func (s *Source) request(ctx context.Context) *http.Request {
	form := url.Values{"grant_type": {"client_credentials"}}
	if s.settings.Scope != "" {
		form.Set("scope", s.settings.Scope)
	}
	body := form.Encode()
	req := &http.Request{
		Method:        http.MethodPost,
		URL:           s.settings.URL,
		Header:        http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "Accept": {"application/json"}},
		Body:          io.NopCloser(strings.NewReader(body)),
		ContentLength: int64(len(body)),
	}
	id, secret := s.settings.ClientID, s.settings.ClientSecret
	if s.settings.EscapeHeader {
		id, secret = url.QueryEscape(id), url.QueryEscape(secret)
	}
	req.SetBasicAuth(id, secret)
	return req.WithContext(ctx)
}

// lifetime returns the shorter of expires_in and the time to a JWT's exp claim,
// which is what the broker goes by.
func (a answer) lifetime(now time.Time) time.Duration {
	const unknown, longest = time.Minute, 24 * time.Hour
	var seconds []float64
	if n, err := a.ExpiresIn.Float64(); err == nil {
		seconds = append(seconds, n)
	}
	if parts := strings.Split(a.AccessToken, "."); len(parts) == 3 {
		var claims struct{ Exp *float64 }
		payload, err := base64.RawURLEncoding.DecodeString(parts[1])
		if err == nil && json.Unmarshal(payload, &claims) == nil && claims.Exp != nil {
			seconds = append(seconds, *claims.Exp-float64(now.UnixMilli())/1000)
		}
	}
	if seconds == nil {
		return unknown
	}
	return time.Duration(min(max(slices.Min(seconds), 0), longest.Seconds()) * float64(time.Second))
}
