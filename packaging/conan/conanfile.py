"""Packages this checkout for Conan 2, under the target names of Conan Center's enet. Cargo must be installed."""

from pathlib import Path

from conan import ConanFile
from conan.tools.cmake import CMake, cmake_layout
from conan.tools.files import copy, load


class LibenetRs(ConanFile):
    name = "libenet-rs"
    provides = "enet"
    description = "A memory-safe, faster replacement for libenet, with its ABI and wire protocol"
    license = "MIT"
    package_type = "library"
    settings = "os", "arch", "compiler", "build_type"
    languages = "C"
    options = {"shared": [True, False]}
    default_options = {"shared": False}
    generators = "CMakeToolchain"

    def set_version(self):
        manifest = load(self, Path(self.recipe_folder, "../../Cargo.toml"))
        self.version = manifest.split('\nversion = "')[1].split('"')[0]

    def export_sources(self):
        checkout = Path(self.recipe_folder).parents[1]
        copy(self, "*", checkout, self.export_sources_folder, excludes=(".*", "target", "fuzz/target"))

    def layout(self):
        cmake_layout(self)

    def build(self):
        cmake = CMake(self)
        cmake.configure()
        cmake.build()

    def package(self):
        CMake(self).install()
        copy(self, "LICENSE", self.source_folder, Path(self.package_folder, "licenses"))

    def package_info(self):
        self.cpp_info.libs = ["enet"]
        self.cpp_info.set_property("cmake_file_name", "enet")
        self.cpp_info.set_property("cmake_target_name", "enet::enet")
        self.cpp_info.set_property("pkg_config_name", "libenet")
        # Games ask for libenet's version, not ours.
        self.cpp_info.set_property("system_package_version", "1.3.18")
        if self.settings.os == "Windows":
            self.cpp_info.system_libs = ["ws2_32", "winmm", "ntdll", "userenv", "dbghelp"]
            self.cpp_info.defines = ["ENET_DLL"] if self.options.shared else []
        elif self.settings.os in ("Linux", "FreeBSD"):
            self.cpp_info.system_libs = ["pthread", "dl", "m"]
