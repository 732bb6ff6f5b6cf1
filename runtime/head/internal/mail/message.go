package mail

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"

	gomail "github.com/wneessen/go-mail"
)

// compose writes the message for one recipient. Of the user's text only checked addresses reach a header.
// Every try has the same date and id, so that a reader can tell a repeat.
func compose(e Entry, recipient string, s Settings) (*gomail.Msg, error) {
	m := gomail.NewMsg(gomail.WithNoDefaultUserAgent())
	if err := m.From(withDomain(s.From, s.senderDomain())); err != nil {
		return nil, err
	}
	if err := m.To(withDomain(recipient, cmp.Or(s.Domain, s.Host.qualify(e.SubmitHost)))); err != nil {
		return nil, err
	}
	id := sha256.Sum256(fmt.Appendln(nil, e.Key, e.Written.UnixNano(), recipient))
	m.SetMessageIDWithValue(fmt.Sprintf("%x@%s", id[:16], s.senderDomain()))
	m.SetDateWithValue(e.Written)
	m.Subject("PBS JOB " + e.Job)
	m.SetBulk()
	m.SetGenHeader("Auto-Submitted", "auto-generated")
	m.SetBodyString(gomail.TypeTextPlain, e.text(s), gomail.WithPartEncoding(gomail.NoEncoding))
	return m, nil
}

func withDomain(address, domain string) string {
	if strings.Contains(address, "@") {
		return address
	}
	return address + "@" + domain
}
