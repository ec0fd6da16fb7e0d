package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/deadzone/deadzone/fakeserver/dialect"
)

// checkReplies reports a reply that the rest of the dialect reads as something
// else. The same words from a real server would then be misjudged.
func (c *Config) checkReplies() error {
	if err := checkAnswer(c.Replies.Rejection(), c.Replies.RejectedItem, "rejected_item"); err != nil {
		return fmt.Errorf("replies.rejected: %w", err)
	}
	for _, r := range []struct {
		setting string
		given   *dialect.Wording
		reply   dialect.Wording
		want    dialect.Meaning
	}{
		{"rejected", c.Replies.Rejected, c.Replies.Rejection(), dialect.Rejected},
		{"in_flight", c.Replies.InFlight, c.Replies.StillInFlight(), dialect.Retry},
		{"unauthorized", c.Replies.Unauthorized, c.Replies.Expired(), dialect.Unauthorized},
		{"error", c.Replies.Error, c.Replies.Failure(http.StatusServiceUnavailable), ""},
	} {
		if r.given == nil {
			continue
		}
		if names := placeholders(r.reply.Body); len(names) > 0 && r.want != dialect.Rejected {
			return fmt.Errorf("replies.%s is sent as it stands, so it cannot hold {{%s}}", r.setting, names[0])
		}
		if got := c.Mean(r.reply.Status, []byte(Sample(r.reply.Body, c.Replies.RejectedItem))); r.want != "" && got != r.want {
			return misread("replies."+r.setting, r.reply.Status, got)
		}
	}
	if c.Replies.Error != nil && c.Replies.Error.Status != 0 {
		return errors.New("replies.error takes no status: each scenario chooses its own")
	}
	if s := c.Server.StandIn; s != nil {
		status := cmp.Or(s.Status, http.StatusOK)
		if got := c.Mean(status, []byte(Sample(s.Body, s.Item))); got != dialect.Saved {
			return misread("server.stand_in", status, got)
		}
	}
	return nil
}

func misread(setting string, status int, got dialect.Meaning) error {
	return fmt.Errorf("%s is a %d that would be read as %q: say what the status means under statuses or, if only the body tells, what its code means under errors",
		setting, status, got)
}
