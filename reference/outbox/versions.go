package outbox

import "database/sql"

// route is the part of a request that the outbox decides. It is stored before
// the first attempt and never changes, because a key is bound to its content.
type route struct {
	Fixed         bool    `json:"fixed"`
	EntityVersion *int64  `json:"entityVersion,omitempty"`
	OwnVersions   []int64 `json:"ownVersions,omitempty"`
	Promotes      string  `json:"promotes,omitempty"` // a conflict's ID
}

// versionRun is the versions from low to high, all made by this store's writes.
type versionRun struct{ low, high int64 }

// rebase moves the version that the user saw past their own acknowledged
// writes, and stops at the first version that somebody else made. Own versions
// beyond that are listed, so that the server does not hold them against the user.
func (q queue) rebase(r Record) (route, error) {
	if r.EntityVersion == nil {
		return route{Fixed: true}, nil
	}
	base := *r.EntityVersion
	runs, err := collect(q.database, func(rows *sql.Rows) (run versionRun, err error) {
		err = rows.Scan(&run.low, &run.high)
		return run, err
	}, `SELECT low, high FROM own_versions WHERE user = ? AND entity = ? AND high > ? ORDER BY high`, q.user, r.Entity, base)

	var own []int64
	for _, run := range runs {
		if run.low <= base+1 {
			base = run.high
			continue
		}
		for version := run.low; version <= run.high; version++ {
			own = append(own, version)
		}
	}
	return route{Fixed: true, EntityVersion: &base, OwnVersions: own}, err
}

// rememberVersion adds a version to the run that it continues, or starts one.
func (q queue) rememberVersion(entity string, version, sentOrder int64) error {
	err := q.exec(`UPDATE OR IGNORE own_versions SET high = ?3, sent_order = ?4
		WHERE user = ?1 AND entity = ?2 AND high = ?3 - 1`, q.user, entity, version, sentOrder)
	if err != nil {
		return err
	}
	return q.exec(`INSERT OR IGNORE INTO own_versions VALUES (?1, ?2, ?3, ?3, ?4)`, q.user, entity, version, sentOrder)
}

// forgetSent keeps the store from growing with its history. Versions are swept
// once in KeepSent writes, because that takes a scan.
func (q queue) forgetSent(sentOrder int64) error {
	keep := int64(q.cfg.KeepSent)
	if sentOrder <= keep {
		return nil
	}
	err := q.exec(`DELETE FROM writes WHERE status = 'sent' AND sent_order <= ?`, sentOrder-keep)
	if err != nil || sentOrder%keep != 0 {
		return err
	}
	return q.exec(`DELETE FROM own_versions AS v WHERE sent_order <= ? AND NOT EXISTS
		(SELECT 1 FROM writes WHERE user = v.user AND entity = v.entity AND status != 'sent')`, sentOrder-keep)
}
