libpng = dependency('libpng', required: false, include_type: 'system')
libxml = dependency('libxml-2.0', required: false, include_type: 'system')
converter_parts = {'converter': ['converter.cpp', []], 'filter': ['filter.cpp', []]}
if libpng.found() and libxml.found() and not meson.is_cross_build()
  converter_parts += {'png': ['png.c', libpng], 'xml': ['xml.c', libxml]}
  configure_file(input: 'bulkhead.yaml', output: 'bulkhead.yaml', copy: true)
endif
foreach name, part : converter_parts
  product += shared_module(
    name,
    part[0],
    name_prefix: '',
    dependencies: [bulkhead_plugin_dep, part[1]],
    gnu_symbol_visibility: 'hidden',
  )
endforeach
