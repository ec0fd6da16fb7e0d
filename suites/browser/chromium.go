package browser

import (
	"strconv"
	"strings"
)

// Chromium reads only the last --disable-features, so this list replaces Playwright's.
var disabledFeatures = []string{
	// Services that call home.
	"AimEnabled", "AutofillServerCommunication", "DialMediaRouteProvider", "MediaRouter", "NetworkTimeServiceQuerying", "OptimizationHints", "Translate",
	// What Playwright needs off.
	"AvoidUnnecessaryBeforeUnloadCheckSync", "DestroyProfileOnBrowserClose", "HttpsUpgrades", "PaintHolding",
	// Renderers that no page uses. They are three quarters of the cost of opening a window.
	"InitialWebUI", "PreloadTopChromeWebUI", "SpareRendererForSitePerProcess", "WebUIOmniboxAimPopup", "WebUIOmniboxPopup",
}

// Chromium gives a Background Sync three tries. A browser that is launched offline may
// spend some before it can be told so, and such a launch must not cost a client its write.
const (
	syncTries               = 3
	syncTriesWhenRelaunched = 100
)

func chromiumArgs(hosts []string, syncTries int) []string {
	resolver := "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE ::1, EXCLUDE localhost, EXCLUDE *.localhost"
	for _, host := range hosts {
		if host != "" {
			resolver += ", EXCLUDE " + host
		}
	}
	return []string{
		// No switch turns off all of Chromium's own requests, so they are left with nowhere to go.
		"--host-resolver-rules=" + resolver, "--no-proxy-server", "--disable-quic",
		"--disable-features=" + strings.Join(disabledFeatures, ","),
		"--enable-features=CDPScreenshotNewSurface,NetworkServiceInProcess2",
		"--disable-gpu", "--in-process-gpu", "--disable-software-rasterizer", "--hide-crash-restore-bubble",
		// Background Sync keeps its own scheduler, with tries a second apart instead of 5 and 15 minutes.
		"--force-fieldtrials=BackgroundSync/deadzone",
		"--force-fieldtrial-params=BackgroundSync.deadzone:initial_retry_delay_sec/1/retry_delay_factor/1/max_sync_attempts/" + strconv.Itoa(syncTries),
	}
}
