package proxy

import (
	"bytes"
	"sync"
	"time"
)

// An ending is the way a stream stops.
type ending uint8

const (
	notEnded ending = iota
	fin             // this direction is over; the other carries on
	hangUp          // a FIN, and the whole connection closes
	reset           // a RST
)

const bufferSize = 64 << 10

type buffer [bufferSize]byte

// Buffers are borrowed only while they hold bytes, so an idle connection has none.
var buffers = sync.Pool{New: func() any { return new(buffer) }}

// A chunk is the bytes of one read, or the end of a stream.
type chunk struct {
	size   int
	data   []byte  // nil while the bytes are in a pipe
	buffer *buffer // where data lives, if this chunk is the last to use it
	pipe   *pipe
	end    ending
	at     time.Time // when it reached its present stage
}

func chunkOf(data []byte) chunk { return chunk{size: len(data), data: data} }

// split takes the first n bytes off a chunk that is in memory.
func (c *chunk) split(n int) chunk {
	head := chunkOf(c.data[:n:n])
	c.data, c.size = c.data[n:], c.size-n
	return head
}

// compact frees the buffer of a small chunk that may be held for long.
func (c *chunk) compact() {
	if c.buffer != nil && c.size < bufferSize/2 {
		c.data = bytes.Clone(c.data)
		c.recycle()
	}
}

// recycle is safe only when no earlier part of the buffer is still on its way.
func (c *chunk) recycle() {
	if c.buffer != nil {
		buffers.Put(c.buffer)
		c.buffer = nil
	}
}

// chunkOverhead is charged to a queue for each chunk, so that a flood of tiny
// ones fills it too.
const chunkOverhead = 128

// A queue holds chunks in order. Its limit is advice to whoever fills it.
type queue struct {
	chunks []chunk
	first  int
	weight int
	limit  int
}

func (q *queue) empty() bool  { return q.first == len(q.chunks) }
func (q *queue) full() bool   { return q.weight >= q.limit }
func (q *queue) head() *chunk { return &q.chunks[q.first] }

func (q *queue) push(c chunk) {
	if len(q.chunks) == cap(q.chunks) && q.first > len(q.chunks)/2 {
		n := copy(q.chunks, q.chunks[q.first:])
		clear(q.chunks[n:])
		q.chunks, q.first = q.chunks[:n], 0
	}
	q.chunks = append(q.chunks, c)
	q.weight += c.size + chunkOverhead
}

func (q *queue) pop() chunk {
	c := *q.head()
	*q.head() = chunk{}
	q.first++
	q.weight -= c.size + chunkOverhead
	if q.empty() {
		q.chunks, q.first = q.chunks[:0], 0
	}
	return c
}

// take removes up to n bytes from the head chunk.
func (q *queue) take(n int) chunk {
	head := q.head()
	switch {
	case n >= head.size:
		return q.pop()
	case head.pipe != nil:
		head.size -= n
		q.weight -= n
		return chunk{size: n}
	default:
		q.weight -= n
		return head.split(n)
	}
}

func (q *queue) discard() {
	for !q.empty() {
		if c := q.pop(); c.pipe != nil {
			c.pipe.abandon(c.size)
		}
	}
}

// unpipe brings the queue's bytes into memory. A pipe is read in order, so
// queues nearer the destination go first.
func (q *queue) unpipe() {
	for i := q.first; i < len(q.chunks); i++ {
		if c := &q.chunks[i]; c.pipe != nil {
			c.data, c.pipe = c.pipe.read(c.size), nil
		}
	}
}
