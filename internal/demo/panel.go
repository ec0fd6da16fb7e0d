package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/deadzone/deadzone/fakeserver"
)

var errNoSuchSwitch = errors.New("there is no such switch")

// trap is a switch that lies in wait for one request.
type trap struct {
	fake  *fakeserver.Fake
	fault fakeserver.Fault
}

func (d *Demo) traps() map[string]trap {
	onWrite := func(fault fakeserver.Fault) trap {
		fault.Method, fault.Path = http.MethodPost, "/v1/mutations"
		return trap{d.fake, fault}
	}
	return map[string]trap{
		"lose-ack":             onWrite(fakeserver.DropReply()),
		"reject":               onWrite(fakeserver.Reject()),
		"refuse-notification":  {d.provider, fakeserver.Reject()},
		"silence-notification": {d.provider, fakeserver.Fault{Do: fakeserver.DoBlackhole}},
	}
}

func (t trap) armed() bool {
	return slices.ContainsFunc(t.fake.Unfired(), func(f fakeserver.Fault) bool { return f.Do == t.fault.Do })
}

func (d *Demo) flip(ctx context.Context, name string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	defer d.timeline.announce()

	if trap, ok := d.traps()[name]; ok {
		if trap.armed() {
			return nil
		}
		return trap.fake.Script(trap.fault)
	}
	switch name {
	case "offline", "online":
		d.offline = name == "offline"
		d.link.SetOffline(d.offline)
		d.timeline.say("network", "Goes "+name)
	case "expire-token":
		d.fake.ExpireTokens()
		d.timeline.say("server", "Expires the driver’s token")
	case "recount":
		return d.editFromOffice(ctx, d.office.recount)
	case "add-note":
		return d.editFromOffice(ctx, d.office.addNote)
	default:
		return errNoSuchSwitch
	}
	return nil
}

func (d *Demo) editFromOffice(ctx context.Context, edit func(context.Context) (string, error)) error {
	what, err := edit(ctx)
	if err == nil {
		d.timeline.say(dispatcher, what)
	}
	return err
}

// view is all that the panel shows.
type view struct {
	Dashboard string   `json:"dashboard"`
	Offline   bool     `json:"offline"`
	Armed     []string `json:"armed"`
	Timeline  []entry  `json:"timeline"`
}

func (d *Demo) view() view {
	d.mu.Lock()
	defer d.mu.Unlock()
	v := view{Dashboard: d.DashboardURL(), Offline: d.offline, Armed: []string{}, Timeline: d.timeline.list()}
	for name, trap := range d.traps() {
		if trap.armed() {
			v.Armed = append(v.Armed, name)
		}
	}
	return v
}

func (d *Demo) panel(dir string) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServer(http.Dir(dir)))
	mux.HandleFunc("GET /view", d.streamViews)
	mux.HandleFunc("POST /switches/{name}", func(w http.ResponseWriter, r *http.Request) {
		switch err := d.flip(r.Context(), r.PathValue("name")); {
		case errors.Is(err, errNoSuchSwitch):
			http.Error(w, err.Error(), http.StatusNotFound)
		case err != nil:
			http.Error(w, err.Error(), http.StatusInternalServerError)
		default:
			w.WriteHeader(http.StatusNoContent)
		}
	})
	return http.NewCrossOriginProtection().Handler(mux)
}

// streamViews sends the whole view now and after each change, as server-sent events.
func (d *Demo) streamViews(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	for {
		changed := d.timeline.nextChange()
		data, _ := json.Marshal(d.view()) // plain fields, which cannot fail
		fmt.Fprintf(w, "data: %s\n\n", data)
		if http.NewResponseController(w).Flush() != nil {
			return
		}
		select {
		case <-changed:
		case <-r.Context().Done():
			return
		}
	}
}
