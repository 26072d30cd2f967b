package cloudinit

func boot(p *payload) []wait {
	p.commands("bootcmd")
	p.writeFiles(false)
	p.commands("runcmd")
	return nil
}
