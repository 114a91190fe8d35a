package run

// TakeLiterally turns off cohorts and block-wide waits.
func (d *Device) TakeLiterally() { d.literal = true }
