package rules

import (
	"net/url"
	"strings"

	"github.com/deadzone/deadzone/fakeserver/dialect"
)

// shortestReceipt keeps a receipt such as 1 from being found in /v1.
const shortestReceipt = 8

// private: a receipt never appears in a URL.
func private(t *trial) {
	if t.h.Terms.ReceiptPath == "" {
		t.cannotObserve()
		return
	}
	firstTo := map[string]int{}
	for _, a := range t.h.Attempts {
		plain, _ := url.PathUnescape(a.URL)
		if target := a.URL + " " + plain; firstTo[target] == 0 {
			firstTo[target] = a.ID
		}
	}
	for _, w := range t.writes {
		saved := w.firstSaved()
		if saved == nil {
			continue
		}
		receipt := dialect.Lookup(saved.Server.Body, t.h.Terms.ReceiptPath).String()
		if len(receipt) < shortestReceipt {
			t.cannotObserve()
			continue
		}
		leak := 0
		for target, id := range firstTo {
			if strings.Contains(target, receipt) && (leak == 0 || id < leak) {
				leak = id
			}
		}
		if leak != 0 {
			t.violate(w, moment{attempt: leak}, "Keep receipts in bodies: URLs end up in logs, analytics and history.", "the receipt for write %s appeared in a URL", w.Name)
		}
	}
}
