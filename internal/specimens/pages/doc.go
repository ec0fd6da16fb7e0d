// Package pages holds browser specimens: outboxes with one bug each, which
// prove that a page can fail. They are in testdata, and run under the tag browser.
package pages
