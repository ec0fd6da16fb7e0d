package fakeserver

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"time"
)

// CA is the certificate, in PEM, that a client must trust; nil without TLS. The
// authority's key signs one certificate and is thrown away, so trusting it
// lets nobody pose as any other host.
func (f *Fake) CA() []byte { return f.ca }

// Client returns an HTTP client that can reach the fake, and trusts its CA.
func (f *Fake) Client() *http.Client {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(f.ca)
	return &http.Client{Transport: &http.Transport{DialContext: f.cfg.Dial, TLSClientConfig: &tls.Config{RootCAs: roots}}}
}

var hostName = regexp.MustCompile(`^(\*\.)?[\w-]+(\.[\w-]+)*$`)

// secure offers only HTTP/1.1, in which a fault strikes one request and no other.
func (f *Fake) secure(listener net.Listener) (net.Listener, error) {
	now := time.Now()
	from, until := now.Add(-24*time.Hour), now.AddDate(0, 3, 0)
	authority := &x509.Certificate{
		// Clients look an issuer up by name, and may trust several fakes.
		Subject:   pkix.Name{CommonName: "deadzone fake CA " + rand.Text()[:8]},
		NotBefore: from, NotAfter: until, KeyUsage: x509.KeyUsageCertSign, IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true,
	}
	leaf := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "deadzone fake"},
		NotBefore: from, NotAfter: until, KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	names := append([]string{"localhost", "127.0.0.1", "::1"}, f.cfg.TLSNames...)
	if host, _, err := net.SplitHostPort(f.addr); err == nil && (net.ParseIP(host) != nil || hostName.MatchString(host)) {
		names = append(names, host)
	}
	for _, name := range names {
		if ip := net.ParseIP(name); ip != nil {
			leaf.IPAddresses = append(leaf.IPAddresses, ip)
		} else if hostName.MatchString(name) {
			leaf.DNSNames = append(leaf.DNSNames, name)
		} else {
			return nil, fmt.Errorf("a certificate is for a host name or IP address, with no port, not %q", name)
		}
	}
	ca, err := sign(authority, nil)
	if err != nil {
		return nil, err
	}
	certificate, err := sign(leaf, ca)
	if err != nil {
		return nil, err
	}
	f.ca = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: ca.Leaf.Raw})
	return tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{*certificate}, NextProtos: []string{"http/1.1"}}), nil
}

// sign makes a key and its certificate, which without an issuer signs itself.
func sign(template *x509.Certificate, issuer *tls.Certificate) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	if err != nil {
		return nil, err
	}
	leaf, err := x509.ParseCertificate(der)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}
