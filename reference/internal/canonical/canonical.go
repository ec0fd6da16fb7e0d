// Package canonical gives each JSON value one spelling, so that values can be
// compared and hashed as bytes.
package canonical

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"
)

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
	return json.Marshal(respellNumbers(value))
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

func respellNumbers(value any) any {
	switch value := value.(type) {
	case json.Number:
		return json.Number(number(string(value)))
	case []any:
		for i, item := range value {
			value[i] = respellNumbers(item)
		}
	case map[string]any:
		for name, member := range value {
			value[name] = respellNumbers(member)
		}
	}
	return value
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
