<?xml version="1.0" encoding="UTF-8"?>
<component xmlns="http://maven.apache.org/ASSEMBLY-COMPONENT/2.2.0">
  <fileSets>
    <fileSet>
      <directory>${project.build.directory}/runtime</directory>
      <outputDirectory>libexec/runtime</outputDirectory>
      <includes>
        <include>bin/java</include>
        <include>lib/jspawnhelper</include>
      </includes>
      <fileMode>0755</fileMode>
    </fileSet>
    <fileSet>
      <directory>${project.build.directory}/runtime</directory>
      <outputDirectory>libexec/runtime</outputDirectory>
      <excludes>
        <exclude>bin/*</exclude>
        <exclude>lib/jspawnhelper</exclude>
      </excludes>
      <fileMode>0644</fileMode>
    </fileSet>
  </fileSets>
</component>
