python_packer = files('pack.py')
python_sources = []
foreach name : [
  '__init__',
  '_abi',
  '_annotations',
  '_async_host',
  '_blocking_host',
  '_callbacks',
  '_confined_site',
  '_context',
  '_errors',
  '_events',
  '_guest_loop',
  '_helper',
  '_items',
  '_lending',
  '_link',
  '_methods',
  '_plugin',
  '_printable',
  '_provider',
  '_received_file',
  '_values',
]
  python_sources += files('src/bulkhead' / name + '.py')
endforeach
