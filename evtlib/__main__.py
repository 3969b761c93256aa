from evtlib.cli import main

raise SystemExit(main())
