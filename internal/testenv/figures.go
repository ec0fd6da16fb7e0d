package testenv

import (
	"cmp"
	"slices"
)

// Quantile is the sample that the share q of them lie below.
func Quantile[T cmp.Ordered](samples []T, q float64) T {
	return slices.Sorted(slices.Values(samples))[int(q*float64(len(samples)))]
}

// Median is the middle sample, or the higher of the two.
func Median[T cmp.Ordered](samples []T) T { return Quantile(samples, 0.5) }
