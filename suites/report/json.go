package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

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
	data, err := readWhole(from)
	if err != nil {
		return nil, err
	}
	// PowerShell saves a redirected --json - with a byte order mark, and as UTF-16.
	if !bytes.HasPrefix(data, []byte("{")) {
		if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
			return nil, err
		}
	}
	r := new(Report)
	// A field of the wrong type does not stop the decoder, so the format is known even then.
	err = json.Unmarshal(data, r)
	switch {
	case r.Format > Format:
		return nil, fmt.Errorf("the report has format %d, and this deadzone reads up to format %d: use a newer deadzone", r.Format, Format)
	case err != nil:
		return nil, fmt.Errorf("not a report from --json: %s%s", lineOf(err, data), Printable(strings.TrimPrefix(err.Error(), "json: ")))
	case r.Format < 1 || r.Results == nil:
		return nil, errors.New("not a report from --json: it needs format and results")
	}
	if err := r.check(); err != nil {
		return nil, fmt.Errorf("the report is damaged: %w", err)
	}
	return r, nil
}

// readWhole refuses a long file unread, and a long stream before its pieces are joined.
func readWhole(from io.Reader) ([]byte, error) {
	next := int64(64 << 10)
	if file, ok := from.(fs.File); ok {
		if info, err := file.Stat(); err == nil {
			next = max(next, info.Size()+1)
		}
	}
	var pieces [][]byte
	for room := int64(maxReportBytes + 1); next <= room && room > 0; next = min(1<<20, room) {
		piece := make([]byte, next)
		n, err := io.ReadFull(from, piece)
		pieces, room = append(pieces, piece[:n]), room-int64(n)
		switch {
		case err == nil:
		case !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF):
			return nil, err
		case len(pieces) == 1:
			return pieces[0], nil
		default:
			return bytes.Join(pieces, nil), nil
		}
	}
	return nil, fmt.Errorf("a report is at most %d MiB", maxReportBytes>>20)
}

// lineOf places an error of encoding/json, if it has a place.
func lineOf(err error, data []byte) string {
	var offset int64
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = syntax.Offset
	} else if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset = wrong.Offset
	} else {
		return ""
	}
	return fmt.Sprintf("line %d: ", 1+bytes.Count(data[:max(0, offset-1)], []byte("\n")))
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
			return fmt.Errorf("there is no shard %d/%d: they count from 1, and a run has at most %d", shard.Index, shard.Of, MaxShards)
		}
	}
	if len(r.MissingShards) > 0 && len(r.Shards) == 0 {
		return errors.New("it has missing_shards but no shards")
	}
	return err
}
