package model

import "strings"

// Template is user data in pieces, some of which depend on the offering or are secret.
type Template []Piece

// Piece is a part of user data.
type Piece struct {
	Text Secret
	// Field is 0 for a piece that is the same in every offering.
	Field OfferingField
	// File is where Text was read from, if it is a secret.
	File string
}

// OfferingField names something about an offering.
type OfferingField uint8

// The fields.
const (
	ServerTypeField OfferingField = iota + 1
	LocationField
	ArchField
)

// Fill returns the user data for an offering, with what secret gives in place of each secret.
func (t Template) Fill(o Offering, secret func(Piece) string) Secret {
	var text strings.Builder
	for _, piece := range t {
		switch {
		case piece.File != "":
			text.WriteString(secret(piece))
		case piece.Field == ServerTypeField:
			text.WriteString(o.ServerType)
		case piece.Field == LocationField:
			text.WriteString(o.Location)
		case piece.Field == ArchField:
			text.WriteString(string(ArchOf(o.ServerType)))
		default:
			text.WriteString(string(piece.Text))
		}
	}
	return Secret(text.String())
}

// UserDataFor returns what a server of the offering is sent.
func (p Pool) UserDataFor(o Offering) Secret {
	return p.UserDataWith(o, func(secret Piece) string { return string(secret.Text) })
}

// UserDataWith is UserDataFor with a stand-in for each secret that comes from a file.
func (p Pool) UserDataWith(o Offering, secret func(Piece) string) Secret {
	if p.Template == nil {
		return p.UserData
	}
	return p.Template.Fill(o, secret)
}
