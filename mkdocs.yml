# For `make site`. The pages themselves are made by advgrade.site.
site_name: advlab
strict: true
theme:
  name: material
  font: false
  features: [navigation.footer, search.highlight, toc.follow, toc.integrate]
use_directory_urls: false
plugins: [search]
markdown_extensions: [attr_list, tables, pymdownx.highlight, pymdownx.superfences]
extra_css: [formulas.css]
