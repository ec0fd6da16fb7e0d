package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Config describes an outbox. Dir and URL are required.
type Config struct {
	// Dir holds the store, and is made if it is missing. It must be on a local
	// disk. Any number of processes may open the same one.
	Dir string
	// URL is the server's base address; writes go to URL/v1/mutations.
	URL string
	// Client makes the requests. Its redirect policy is ignored, because no
	// redirect is followed. Default: a client with a connection pool of its own.
	Client *http.Client

	// User and Token say who is signed in at first. Default: nobody.
	User, Token string
	// Refresh gets a new token after a 401. Calls for one sign-in never overlap,
	// and each must return once its context ends. Default: wait for SignIn.
	Refresh func(ctx context.Context, user string) (token string, err error)
	// Offline starts the outbox as if SetOnline(false) had been called.
	Offline bool

	// RetryMin and RetryMax bound the wait after a failed attempt.
	// Default: 1 s, and 60 times RetryMin.
	RetryMin, RetryMax time.Duration
	// Timeout bounds an attempt, up to the last byte of its reply. Default: 30 s.
	Timeout time.Duration
	// Concurrency is how many entities are sent side by side. Default: 8.
	Concurrency int
	// Poll is how often the store is checked for other processes' work.
	// Default: 500 ms.
	Poll time.Duration
	// Lease is how long a frozen process keeps the others waiting; a dead one
	// keeps nobody waiting. At least 3 times Poll. Default: 10 times Poll.
	Lease time.Duration

	// MaxBytes is the ceiling on unsent payloads, over all users. Default: 5 MB.
	MaxBytes int
	// KeepSent is how many sent records keep their receipts. Default: 10,000.
	KeepSent int
	// Now reads the wall clock, which dates records and times nothing in a
	// running process. Default: time.Now.
	Now func() time.Time
}

func (c Config) withDefaults() (Config, error) {
	c.URL = strings.TrimRight(c.URL, "/")
	c.RetryMin = cmp.Or(c.RetryMin, min(time.Second, cmp.Or(c.RetryMax, time.Second)))
	c.RetryMax = cmp.Or(c.RetryMax, 60*c.RetryMin)
	c.Timeout = cmp.Or(c.Timeout, 30*time.Second)
	c.Concurrency = cmp.Or(c.Concurrency, 8)
	c.Poll = cmp.Or(c.Poll, 500*time.Millisecond)
	c.Lease = cmp.Or(c.Lease, 10*c.Poll)
	c.MaxBytes = cmp.Or(c.MaxBytes, 5_000_000)
	c.KeepSent = cmp.Or(c.KeepSent, 10_000)
	if c.Now == nil {
		c.Now = time.Now
	}

	var client http.Client
	if c.Client != nil {
		client = *c.Client
	} else {
		client.Transport = &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			MaxIdleConnsPerHost: c.Concurrency,
			IdleConnTimeout:     time.Minute,
			// Attempts share an HTTP/2 connection, so a dead one may never be idle enough to close.
			HTTP2: &http.HTTP2Config{SendPingTimeout: c.Timeout, PingTimeout: c.Timeout / 2},
		}
	}
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	c.Client = &client
	return c, c.validate()
}

func (c Config) validate() error {
	base, err := url.Parse(c.URL)
	switch {
	case c.Dir == "":
		return errors.New("outbox: Config.Dir is empty")
	case err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" || strings.ContainsAny(c.URL, "?#"):
		return errors.New("outbox: Config.URL must be an http or https address with no query, such as https://api.example.com")
	case min(c.RetryMin, c.RetryMax, c.Timeout, c.Poll, c.Lease) < 0:
		return errors.New("outbox: Config.RetryMin, RetryMax, Timeout, Poll and Lease must not be negative")
	case min(c.Concurrency, c.MaxBytes, c.KeepSent) < 0:
		return errors.New("outbox: Config.Concurrency, MaxBytes and KeepSent must not be negative")
	case c.RetryMax < c.RetryMin:
		return fmt.Errorf("outbox: Config.RetryMax (%v) is less than RetryMin (%v)", c.RetryMax, c.RetryMin)
	case c.Lease < 3*c.Poll:
		return fmt.Errorf("outbox: Config.Lease (%v) is less than 3 times Poll (%v)", c.Lease, c.Poll)
	}
	return nil
}

// backoff is the wait after so many failures in a row. It doubles, and is
// jittered over its upper half so that it never falls below RetryMin.
func (c Config) backoff(failures int) time.Duration {
	high := c.RetryMin
	for ; failures > 0 && high < c.RetryMax; failures-- {
		high += min(high, c.RetryMax-high)
	}
	low := max(high/2, c.RetryMin)
	return low + rand.N(high-low+1)
}
