// Command servers is a specimen: a small orders API with an idempotency layer
// of its own. It is correct until it is given a bug, so that each server
// scenario can be seen to catch one. It shares no code with the reference.
//
//	servers [-window 2ms] [BUG | FREEDOM]...
package main

import (
	"flag"
	"log"
	"net/http"
	"os"
	"slices"
	"time"
)

// These match deadzone.yaml.
const (
	lockTime        = 500 * time.Millisecond
	settleTime      = 200 * time.Millisecond
	providerTimeout = time.Second
)

func main() {
	window := flag.Duration("window", 2*time.Millisecond, "how long each step of a write takes, and so how wide a race is")
	flag.Parse()
	s := &server{dir: os.Getenv("DEADZONE_DIR"), provider: os.Getenv("DEADZONE_NOTIFY_URL"), window: *window}
	for _, name := range flag.Args() {
		if _, isBug := bugs[trait(name)]; !isBug && !slices.Contains(freedoms, trait(name)) {
			log.Fatalf("no bug or freedom is named %s", name)
		}
		s.traits = append(s.traits, trait(name))
	}
	s.journal = openJournal(s.dir)
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), s.routes()))
}

// must ends the specimen if its disk fails, which no test means to happen.
func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
