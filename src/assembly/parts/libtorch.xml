<?xml version="1.0" encoding="UTF-8"?>
<component xmlns="http://maven.apache.org/ASSEMBLY-COMPONENT/2.2.0">
  <fileSets>
    <fileSet>
      <directory>${libtorch.directory}</directory>
      <outputDirectory>libexec/libtorch</outputDirectory>
      <excludes>
        <exclude>libdjl_torch.*</exclude>
        <exclude>libjnidispatch.*</exclude>
        <exclude>libtorch.*</exclude>
      </excludes>
      <fileMode>0755</fileMode>
    </fileSet>
  </fileSets>
</component>
