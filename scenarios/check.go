package scenarios

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/scenarios/strictyaml"
)

// Limits on one step, and on the pad and set of all a scenario's writes.
const (
	MaxPayloads = 256 << 20
	MaxPad      = 32 << 20
	MaxCopies   = 256
)

// rehearsal walks through a plan without running it, to find steps that make no sense where they are.
type rehearsal struct {
	subject  Subject
	all      map[string]bool // every write in the plan
	made     map[string]bool // those made so far
	running  map[Process]bool
	frozen   map[Process]bool
	senders  map[string]sender // by write
	payloads int
}

// sender is what, besides its key and content, tells a request to a server from another.
type sender struct {
	ben   bool
	route Route
}

func (s *Scenario) check(plan []Step) error {
	if s.Format > Format {
		return s.At.Errorf("the scenario has format %d and this deadzone reads up to %d; upgrade deadzone", s.Format, Format)
	}
	r := rehearsal{
		subject: s.Subject, all: map[string]bool{}, made: map[string]bool{}, frozen: map[Process]bool{}, senders: map[string]sender{},
		running: map[Process]bool{TheClient: s.Subject == Client, TheServer: true},
	}
	for _, step := range plan {
		if step.Write != nil {
			r.all[step.Write.Name] = true
		}
	}
	for _, step := range plan {
		if err := r.step(step); err != nil {
			return step.At.Errorf("%w", err)
		}
	}
	if len(r.made) == 0 {
		return s.At.Errorf("the scenario makes no write, so there is nothing to judge")
	}
	if clientOnly := (Start{Provider: s.Start.Provider}) != s.Start; s.Subject == Server && clientOnly || s.Subject == Client && s.Start.Provider != "" {
		return s.At.Errorf("start has a setting that is not for a %s scenario", s.Subject)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Expect)) {
		want := s.Expect[name]
		err := known(r.made, name)
		if s.Subject == Server && (want.Status != "" || want.Queued) {
			err = errors.New("a server shows no status; expect only applied")
		} else if want.Applied == nil && want.Status == "" && !want.Queued {
			err = fmt.Errorf("nothing is expected of %s", name)
		}
		if err != nil {
			return want.At.Errorf("%w", err)
		}
	}
	return nil
}

func known(writes map[string]bool, patterns ...string) error {
	for _, pattern := range patterns {
		if pattern == "" || writes[pattern] {
			continue
		}
		for name := range writes {
			if Matches(pattern, name) {
				writes[pattern] = true // so that a repeat does not search again
				break
			}
		}
		if !writes[pattern] {
			return strictyaml.Unknown("write", pattern, slices.Sorted(maps.Keys(writes)))
		}
	}
	return nil
}

// one is known for names that must each mean a single write.
func one(writes map[string]bool, names ...string) error {
	for _, name := range names {
		if strings.Contains(name, "#") {
			return fmt.Errorf("%s is outside a repeat, so its # has no number", name)
		}
	}
	return known(writes, names...)
}

func unlessAny(name string) string {
	if name == fakeserver.AnyWrite {
		return ""
	}
	return name
}

func (r *rehearsal) step(s Step) error {
	kind := s.kinds()[0].Tag
	if only := kind.Get("for"); only != "" && Subject(only) != r.subject {
		return fmt.Errorf("%s is a step for %s scenarios, and this one's subject is %s", kind.Get("yaml"), only, r.subject)
	}
	switch {
	case s.Write != nil:
		return cmp.Or(r.write(*s.Write), r.awake(cmp.Or(s.Write.Via, TheClient), true))
	case s.Office != nil:
		if w := s.Office; w.Entity == "" || w.Like != "" || w.Version != nil || w.After != nil || w.Delete || w.Count+w.Entities > 0 || w.Via != "" {
			return errors.New("office takes a name and an entity, and may take set and pad")
		}
		return cmp.Or(r.write(*s.Office), r.awake(TheServer, false))
	case s.Fault != nil:
		return cmp.Or(s.Fault.Validate(), one(r.all, unlessAny(s.Fault.Write)))
	case s.Wait != nil:
		if event := s.Wait.Until; event != Quiet && (event == Concluded) != (r.subject == Server) {
			return fmt.Errorf("a %s scenario cannot wait until %s", r.subject, event)
		}
		return cmp.Or(s.Wait.Validate(), known(r.made, unlessAny(s.Wait.Write)))
	case s.SignIn == Rotated:
		return fmt.Errorf("%s is for server scenarios", Rotated)
	case s.Crash != "":
		r.made[s.Crash+"1"] = true
		return r.stop(TheServer)
	case s.Kill == "" && s.Ends() != "" && !s.Ends().IsClient():
		return fmt.Errorf("the %s has no tab", s.Ends())
	case s.Ends() != "":
		return r.stop(s.Ends())
	case s.Launch != "":
		return r.launch(s.Launch)
	case s.Freeze != "":
		err := r.awake(s.Freeze, s.Freeze.IsClient())
		r.frozen[s.Freeze] = true
		return err
	case s.Thaw != "":
		if !r.frozen[s.Thaw] {
			return fmt.Errorf("%s is not frozen", s.Thaw)
		}
		delete(r.frozen, s.Thaw)
	}
	for _, send := range s.Sends() {
		if err := r.send(send, s.Burst != nil); err != nil {
			return err
		}
	}
	return one(r.made, unlessAny(s.Release), unlessAny(s.Drop), s.Undo)
}

func (r *rehearsal) make(name string) error {
	switch {
	case name == "":
		return errors.New("a write needs a name")
	case name == fakeserver.AnyWrite:
		return fmt.Errorf("%s stands for every write, so it cannot name one", name)
	case r.made[name]:
		return fmt.Errorf("there is already a write named %s; in a repeat, number it with #", name)
	}
	r.made[name] = true
	return one(r.made, name)
}

func (r *rehearsal) write(w Write) error {
	r.payloads += w.Pad + len(fmt.Sprint(w.Set))
	switch {
	case w.Like != "" && (w.Entity != "" || w.Set != nil || w.Pad > 0 || w.Delete):
		return errors.New("like gives a write its entity and content, so it takes no entity, set, pad or delete")
	case w.Entities > 0:
		return errors.New("entities needs a count")
	case w.Pad > MaxPad:
		return fmt.Errorf("pad is over the limit of %d MiB", MaxPad>>20)
	case r.payloads > MaxPayloads:
		return fmt.Errorf("the writes' payloads come to more than the limit of %d MiB", MaxPayloads>>20)
	}
	return cmp.Or(one(r.made, w.Like), one(r.made, w.After...), r.make(w.Name))
}

func (r *rehearsal) send(s Send, inBurst bool) error {
	broken := s.HangUp != nil || s.Half
	isRetry := r.made[s.Write] || strings.Contains(s.Write, "#")
	switch {
	case s.Copies > 0 && !inBurst:
		return errors.New("copies belongs in a burst")
	case s.Copies > MaxCopies:
		return fmt.Errorf("copies is over the limit of %d", MaxCopies)
	case inBurst && (broken || s.Count > 0):
		return errors.New("a burst takes no hang_up, half or count")
	case s.HangUp != nil && s.Half:
		return errors.New("a request is either hung up on or cut in half")
	case isRetry && (s.Entity != "" || s.Like != "" || s.KeyOf != "" || s.Route != ""):
		return fmt.Errorf("%s was sent before, so this is a retry and cannot change it; give another write its key with key_of", s.Write)
	case isRetry && s.As == Ben:
		return fmt.Errorf("a retry of %s goes as the user who made it; give ben a write of his own with key_of", s.Write)
	case s.Like != "" && s.Entity != "":
		return errors.New("like gives a write its entity, so it takes no other")
	case isRetry:
		return cmp.Or(known(r.made, s.Write), r.awake(cmp.Or(s.Via, TheServer), false))
	case s.NewKey:
		return errors.New("new_key is for a retry")
	}
	r.senders[s.Write] = sender{s.As == Ben, s.Route}
	if s.Like != "" && s.Like == s.KeyOf && r.senders[s.Like] == r.senders[s.Write] {
		return fmt.Errorf("with the key, content, user and route of %s, this is a retry of it: write send: %[1]s", s.Like)
	}
	return cmp.Or(one(r.made, s.Like, s.KeyOf), r.make(s.Write), r.awake(cmp.Or(s.Via, TheServer), false))
}

func (r *rehearsal) awake(p Process, client bool) error {
	switch {
	case p.IsClient() != client:
		return fmt.Errorf("%s cannot take this step", p)
	case !r.running[p]:
		return fmt.Errorf("%s is not running here; launch it first", p)
	case r.frozen[p]:
		return fmt.Errorf("%s is frozen here; thaw it first", p)
	}
	return nil
}

func (r *rehearsal) stop(p Process) error {
	if !r.running[p] {
		return fmt.Errorf("%s is not running here", p)
	}
	delete(r.running, p)
	delete(r.frozen, p)
	return nil
}

func (r *rehearsal) launch(p Process) error {
	switch {
	case r.running[p]:
		return fmt.Errorf("%s is already running", p)
	case p.IsClient() && r.subject == Server, p == Replica && r.subject == Client:
		return fmt.Errorf("a %s scenario has no %s", r.subject, p)
	}
	r.running[p] = true
	return nil
}
