package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"

	"github.com/deadzone/deadzone/fakeserver/redact"
)

// Limits on a report that is read back.
const (
	maxReportBytes = 256 << 20
	// MaxShards is the most parts that a run can be split into.
	MaxShards = 1000
)

// JSON writes the report as JSON.
func JSON(w io.Writer, r *Report) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}

// Read reads what JSON wrote, in this release or an earlier one. Fields that a
// later release has added to the same format are passed over.
func Read(from io.Reader) (*Report, error) {
	data, err := io.ReadAll(io.LimitReader(from, maxReportBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxReportBytes {
		return nil, fmt.Errorf("a report is at most %d MiB", maxReportBytes>>20)
	}
	r := new(Report)
	// A field of the wrong type does not stop the decoder, so the format is known even then.
	err = json.Unmarshal(data, r)
	switch {
	case r.Format > Format:
		return nil, fmt.Errorf("the report has format %d, and this deadzone reads up to format %d: use a newer deadzone", r.Format, Format)
	case err != nil:
		return nil, fmt.Errorf("not a report from --json: %s", Printable(err.Error()))
	case r.Format < 1 || r.Results == nil:
		return nil, errors.New("not a report from --json: it needs format and results")
	}
	if err := r.check(); err != nil {
		return nil, fmt.Errorf("the report is damaged: %w", err)
	}
	return r, nil
}

var ownWord = regexp.MustCompile(`^[a-z0-9-]{0,40}$`)

// check holds a report from outside to what the formats take for granted.
func (r *Report) check() (err error) {
	redact.EachString(reflect.ValueOf(r), func(v reflect.Value) {
		if !redact.IsFreeText(v) && !ownWord.MatchString(v.String()) {
			err = fmt.Errorf(`"%s" is no %s`, Printable(v.String()), v.Type().Name())
		}
	})
	for i, result := range r.Results {
		if !slices.Contains([]Verdict{Pass, Fail, Skip, Error}, result.Verdict) || result.Scenario == "" {
			return fmt.Errorf("result %d needs a scenario, and a verdict of pass, fail, skip or error", i+1)
		}
	}
	for _, shard := range r.Shards {
		if shard.Index < 1 || shard.Index > shard.Of || shard.Of > MaxShards {
			return fmt.Errorf("there is no shard %d/%d", shard.Index, shard.Of)
		}
	}
	if len(r.MissingShards) > 0 && len(r.Shards) == 0 {
		return errors.New("it has missing_shards but no shards")
	}
	return err
}
