// Package benchmark has only the benchmarks that time deadzone as a whole process.
package benchmark
