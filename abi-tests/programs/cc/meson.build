project('keywords', 'c', default_options: ['b_lto=true', 'werror=true'])
add_project_arguments('-fopencilk', language: 'c')
add_project_link_arguments('-fopencilk', language: 'c')
executable('main', 'main.c', link_with: static_library('sum', 'sum.c'))
