// Package canonical gives each JSON value one spelling, so that values can be
// compared and hashed as bytes.
package canonical

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// maxDepth is far below what decoders take, so that a value still decodes once
// it is wrapped in a list or a conflict.
const maxDepth = 100

// JSON respells data with sorted members, no spacing, and one form for each
// string and number. Numbers keep all their digits, where RFC 8785 would round
// them and so take two different 64-bit ids for one.
func JSON(data []byte) ([]byte, error) {
	if !utf8.Valid(data) {
		return nil, errors.New("not UTF-8")
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	if len(bytes.Trim(data[decoder.InputOffset():], " \t\r\n")) > 0 {
		return nil, errors.New("text after the JSON value")
	}
	if value, ok := respell(value, maxDepth); ok {
		return json.Marshal(value)
	}
	return nil, fmt.Errorf("nested more than %d deep", maxDepth)
}

// Hash digests a list of strings. Lists that differ only in where one string
// ends and the next begins have different digests.
func Hash[T string | []byte](parts ...T) []byte {
	hash := sha256.New()
	for _, part := range parts {
		hash.Write(binary.BigEndian.AppendUint64(nil, uint64(len(part))))
		hash.Write([]byte(part))
	}
	return hash.Sum(nil)
}

// respell rewrites the numbers in value, unless it is nested deeper than depth.
func respell(value any, depth int) (_ any, ok bool) {
	switch value := value.(type) {
	case json.Number:
		return json.Number(number(string(value))), depth >= 0
	case []any:
		for i, item := range value {
			if value[i], ok = respell(item, depth-1); !ok {
				return nil, false
			}
		}
	case map[string]any:
		for name, member := range value {
			if value[name], ok = respell(member, depth-1); !ok {
				return nil, false
			}
		}
	}
	return value, depth >= 0
}

// maxZeros is the most padding that is written out instead of an exponent.
const maxZeros = 20

func number(text string) string {
	unsigned, negative := strings.CutPrefix(strings.ToLower(text), "-")
	mantissa, power, hasPower := strings.Cut(unsigned, "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	padded := strings.TrimLeft(whole+fraction, "0")
	digits := strings.TrimRight(padded, "0")
	if digits == "" {
		return "0"
	}
	exponent := int64(len(padded) - len(digits) - len(fraction))
	if hasPower {
		given, err := strconv.ParseInt(power, 10, 32)
		if err != nil {
			return text // too vast to mean anything; equal only to itself
		}
		exponent += given
	}

	switch point := int64(len(digits)) + exponent; {
	case exponent > maxZeros || point < -maxZeros:
		digits += "e" + strconv.FormatInt(exponent, 10)
	case exponent >= 0:
		digits += strings.Repeat("0", int(exponent))
	case point > 0:
		digits = digits[:point] + "." + digits[point:]
	default:
		digits = "0." + strings.Repeat("0", int(-point)) + digits
	}
	if negative {
		return "-" + digits
	}
	return digits
}
