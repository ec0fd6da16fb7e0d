package explore

import "slices"

// combination is one, two or three troubles, in the order that they begin in a scenario.
type combination [3]trouble

// combinations counts how often each has been seen. There are only so many, so
// it stops growing however long the search.
type combinations map[combination]int

func eachCombination(troubles []trouble, visit func(combination)) {
	for i, first := range troubles {
		visit(combination{first})
		for j, second := range troubles[i+1:] {
			visit(combination{first, second})
			for _, third := range troubles[i+j+2:] {
				visit(combination{first, second, third})
			}
		}
	}
}

func (c combinations) add(troubles []trouble) {
	eachCombination(troubles, func(key combination) { c[key]++ })
}

// novelty is higher for troubles whose combinations have been seen less. It is
// scaled by their number, since combinations multiply much faster than steps.
func (c combinations) novelty(troubles []trouble) float64 {
	sum, n := 0.0, 1
	eachCombination(troubles, func(key combination) {
		sum += 1 / float64(1+c[key])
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

func (c combinations) coverage(g *generator) Coverage {
	cover := Coverage{LeftOut: map[string][]string{}}
	for _, t := range g.possible {
		if c[combination{t}] > 0 {
			cover.Met = append(cover.Met, string(t))
		} else {
			cover.Unmet = append(cover.Unmet, string(t))
		}
	}
	for t, reason := range g.leftOut {
		cover.LeftOut[reason] = append(cover.LeftOut[reason], string(t))
		slices.Sort(cover.LeftOut[reason])
	}
	for key := range c {
		if key[2] != "" {
			cover.Triples++
		} else if key[1] != "" {
			cover.Pairs++
		}
	}
	return cover
}
