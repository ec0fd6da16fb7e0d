// Package benchmark has only the benchmarks that time deadzone from outside, as its users call it.
package benchmark
