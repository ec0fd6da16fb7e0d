package outbox

import "errors"

// The errors that an application can act on. Test for them with errors.Is.
var (
	// ErrInvalid means that a write is malformed.
	ErrInvalid = errors.New("outbox: invalid write")
	// ErrFull means that the write would take the queue past Config.MaxBytes.
	ErrFull = errors.New("outbox: the queue is full")
	// ErrDiskFull means that the disk had no room, and nothing was changed.
	ErrDiskFull = errors.New("outbox: the disk is full")
	// ErrKeyUsed means that Write.ID already names a different write.
	ErrKeyUsed = errors.New("outbox: the key belongs to another write")
	// ErrNotFound means that the signed-in user has no record with that ID.
	ErrNotFound = errors.New("outbox: no such write")
	// ErrTooLate means that a write cannot be undone, as the server may have it.
	ErrTooLate = errors.New("outbox: the write may have reached the server")
	// ErrWrongStatus means that the action does not apply to the record as it is.
	ErrWrongStatus = errors.New("outbox: wrong status")
	// ErrDamaged means that a record no longer matches its checksum.
	ErrDamaged = errors.New("outbox: the record is damaged and can only be discarded")
	// ErrSignedOut means that nobody is signed in.
	ErrSignedOut = errors.New("outbox: nobody is signed in")
	// ErrBusy means that another process is keeping even readers out of the store.
	ErrBusy = errors.New("outbox: the store is locked by another process")
	// ErrNewerSchema means that a later release of this package wrote the store.
	ErrNewerSchema = errors.New("outbox: the store is from a newer release")
	// ErrClosed means that Close has been called.
	ErrClosed = errors.New("outbox: closed")
)
