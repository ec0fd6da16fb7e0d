package explore

import "slices"

// kinds is more than one subject's kinds of trouble, which are numbered from 1.
const kinds = 64

// combinations counts how often each one, two or three troubles have been seen,
// in the order that they begin in a scenario. Its size is fixed however long the search.
type combinations struct {
	numbers map[trouble]int
	counts  [kinds][kinds][kinds]uint32 // 0 stands for no further trouble
}

func newCombinations() *combinations { return &combinations{numbers: map[trouble]int{}} }

func (c *combinations) each(troubles []trouble, visit func(count *uint32)) {
	numbers := make([]int, len(troubles))
	for i, t := range troubles {
		if c.numbers[t] == 0 {
			c.numbers[t] = len(c.numbers) + 1
		}
		numbers[i] = c.numbers[t]
	}
	for i, first := range numbers {
		visit(&c.counts[first][0][0])
		for j, second := range numbers[i+1:] {
			visit(&c.counts[first][second][0])
			for _, third := range numbers[i+j+2:] {
				visit(&c.counts[first][second][third])
			}
		}
	}
}

func (c *combinations) add(troubles []trouble) {
	c.each(troubles, func(count *uint32) { *count++ })
}

// novelty is higher for troubles whose combinations have been seen less. It is
// scaled by their number, since combinations multiply much faster than steps.
func (c *combinations) novelty(troubles []trouble) float64 {
	sum, n := 0.0, 1
	c.each(troubles, func(count *uint32) {
		sum += 1 / float64(1+*count)
		n++
	})
	return sum / float64(n) * float64(len(troubles))
}

// Coverage is what the scenarios that were judged have put one subject through.
type Coverage struct {
	// Met and Unmet are the kinds of trouble that the target can meet.
	Met, Unmet []string
	// LeftOut are the others, by the reason for it.
	LeftOut map[string][]string
	// Pairs and Triples count combinations of kinds; another order is another combination.
	Pairs, Triples int
}

func (c *combinations) coverage(g *generator) Coverage {
	cover := Coverage{LeftOut: map[string][]string{}}
	for _, t := range g.possible {
		if c.counts[c.numbers[t]][0][0] > 0 {
			cover.Met = append(cover.Met, string(t))
		} else {
			cover.Unmet = append(cover.Unmet, string(t))
		}
	}
	for t, reason := range g.leftOut {
		cover.LeftOut[reason] = append(cover.LeftOut[reason], string(t))
		slices.Sort(cover.LeftOut[reason])
	}
	seen := func(n uint32) bool { return n > 0 }
	for first := range c.counts {
		for second := 1; second < kinds; second++ {
			thirds := c.counts[first][second][:]
			cover.Pairs += count(thirds[:1], seen)
			cover.Triples += count(thirds[1:], seen)
		}
	}
	return cover
}
