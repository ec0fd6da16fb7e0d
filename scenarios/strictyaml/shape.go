package strictyaml

import "github.com/goccy/go-yaml/token"

// level is a bracket, list or mapping that is open at some token.
type level struct {
	opener       token.Type
	column       int // 0 for a bracket, which no indentation closes
	depth        int
	fields       int
	outer, names int // bytes of the names that lead to it, and to its latest value
}

// shape follows the tokens just far enough to bound the parser's work.
type shape struct {
	open    []level
	awaited bool // an entry has begun, and its value has not
	empties int
}

// checkShape runs before the parser, whose cost grows with the square of the
// depth, of a mapping's fields and of the empty values, and which copies into
// each value all the names that lead to it.
func (d *decoder) checkShape(tokens token.Tokens) error {
	s := shape{open: []level{{}}}
	last, start := &token.Token{Position: &token.Position{}}, 0
	for _, t := range tokens {
		if t.Type == token.CommentType {
			continue
		}
		// A field begins at its name, or at the anchor or tag before that.
		if t.Position.Line != last.Position.Line || last.Indicator == token.BlockStructureIndicator || last.Indicator == token.FlowCollectionIndicator {
			start = t.Position.Column
		}
		s.take(t, last, start)
		switch top := s.top(); {
		case top.depth > MaxDepth:
			return d.at(t).Errorf("nested deeper than the limit of %d", MaxDepth)
		case top.fields > MaxFields:
			return d.at(last).Errorf("a mapping has more than the limit of %d fields; write a longer one in braces", MaxFields)
		case top.names > MaxNames:
			return d.at(last).Errorf("this name and those that it is nested in are longer than the limit of %d bytes", MaxNames)
		case s.empties > MaxEmpties:
			return d.at(last).Errorf("more than the limit of %d values are left empty; write null", MaxEmpties)
		}
		last = t
	}
	return nil
}

func (s *shape) top() *level { return &s.open[len(s.open)-1] }

func (s *shape) take(t, last *token.Token, start int) {
	switch t.Type {
	case token.SequenceStartType, token.MappingStartType:
		s.push(t.Type, 0)
		s.awaited = false
	case token.CollectEntryType, token.SequenceEndType, token.MappingEndType:
		if s.awaited || s.top().opener == token.MappingStartType && last.Type != token.MappingStartType {
			s.empties++
		}
		s.awaited = false
		s.closeBeyond(0)
		if t.Type != token.CollectEntryType && len(s.open) > 1 {
			s.open = s.open[:len(s.open)-1]
		}
	case token.SequenceEntryType:
		s.entry(t.Type, t.Position.Column)
	case token.MappingKeyType, token.MappingValueType:
		s.entry(token.MappingValueType, start)
		s.top().fields++
		s.top().names = s.top().outer + len(last.Value)
	case token.AnchorType, token.TagType:
	default:
		if last.Type != token.AnchorType && t.NextType() != token.MappingValueType {
			s.awaited = false
		}
	}
}

// entry begins an item or a field. A field's list may stand in the field's own column.
func (s *shape) entry(opener token.Type, column int) {
	before := len(s.open)
	s.closeBeyond(column)
	if s.top().column == column && s.top().opener == token.SequenceEntryType && opener != token.SequenceEntryType {
		s.open = s.open[:len(s.open)-1]
	}
	if s.top().column != column || s.top().opener != opener {
		s.push(opener, column)
	}
	if s.awaited && len(s.open) <= before {
		s.empties++
	}
	s.awaited = true
}

func (s *shape) push(opener token.Type, column int) {
	outer := *s.top()
	if outer.opener != token.MappingStartType || opener != token.MappingValueType {
		outer.depth++
	}
	s.open = append(s.open, level{opener: opener, column: column, depth: outer.depth, outer: outer.names, names: outer.names})
}

func (s *shape) closeBeyond(column int) {
	for len(s.open) > 1 && s.top().column > column {
		s.open = s.open[:len(s.open)-1]
	}
}
