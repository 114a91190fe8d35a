package run

// TakeLiterally turns off cohorts, block-wide waits and direct accesses.
func (d *Device) TakeLiterally() { d.literal = true }

// BundleFrom lets so few threads make a bundle.
func (d *Device) BundleFrom(threads int) { d.smallestBundle = threads }
